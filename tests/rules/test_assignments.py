def test_rule_12_creation_returns_at_once(rig):
    job = rig.delegate()
    assert rig.ask(job).news == "Do the job."
