"""A signed delivery, from its first byte to the answer that follows its commit."""

import time
from functools import partial

from support.webhooks import HOOKS, SECRETS, bearer, github, push, standard, workflow_run

from ..measure import TYPICAL_SECONDS, median_ms
from ..scratch import scratch_daemon

SIZE = "a push of 200 commits, and an order of 10 lines"


def run(scale: int) -> dict[str, float]:
    order = {"type": "order.paid", "data": [{"sku": n, "count": 2} for n in range(10 * scale)]}
    deliveries = {
        "GitHub run": ("repo", lambda id: github(workflow_run("success"), "workflow_run", id)),
        "GitHub push": ("repo", lambda id: github(push(200 * scale), id=id)),
        "GitHub push as a form": ("repo", lambda id: github(push(200 * scale), id=id, form=True)),
        "Standard Webhooks": ("shop", partial(standard, order)),
        "bearer": ("cron", partial(bearer, order)),
    }
    with scratch_daemon(
        ada={"hooks": HOOKS, "policy": [{"name": "all", "wake": "silent"}]}
    ) as daemon:
        daemon.env |= SECRETS

        def seconds(hook, make, expected=200):
            delivery = make(str(time.time_ns()))
            began = time.perf_counter()
            status = daemon.request("POST", f"/hooks/ada/{hook}", *delivery)[0]
            assert status == expected, status
            return time.perf_counter() - began

        daemon.start()
        forged = "repo", lambda id: github(push(200 * scale), secret="wrong"), 401
        return {
            f"webhook ({name}), HTTP": median_ms(partial(seconds, *how), TYPICAL_SECONDS)
            for name, how in (deliveries | {"forged": forged}).items()
        }
