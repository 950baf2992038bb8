from wakeful.models.failures import reported

REQUEST = b'{"messages":[{"reasoning_content":"They ask about the spending limit of a card."}]}'


def test_what_an_error_quotes_from_the_request_does_not_decide_its_kind():
    quoted = {"type": "extra_forbidden", "input": "They ask about the spending limit of a card."}
    assert reported({"detail": [quoted]}, 422, request=REQUEST).trouble == "rejected"
    own = {"error": {"message": "You have reached your spending limit."}}
    assert reported(own, 400, request=REQUEST).trouble == "spent"
