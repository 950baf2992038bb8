"""A Workshop whose work goes to a loopback GitHub. The test says when the Host looks there."""

import asyncio

import aiohttp
from support.repositories import Workshop

from wakeful.gateway.forges.api import connect
from wakeful.gateway.forges.looks import ForgeLook


class Shop(Workshop):
    def __init__(self, path, github, **forge):
        super().__init__(path, start=False, tickets={"forge": github.settings | forge})
        self.github = github
        github.start_from(self.repo, path / "forge.git")

    def work(self):
        """Up to where the approved commit waits to be pushed."""
        self.coder = self.start_coder()
        self.answer("started")
        self.chores()
        self.clone = self.path / self.merge_request.clone
        self.approved().merge()
        return self

    def look(self, times=1):
        async def ask(change):
            return self.do(change)

        async def looking():
            async with aiohttp.ClientSession() as session:
                api = connect(session, self.setup.home.profile("ada").tickets.forge)
                for _ in range(times):
                    await ForgeLook(api, "ada", self.repo, self.disk, ask).make(tries_access=True)

        asyncio.run(looking())

    def feedback(self):
        return [(it.topic, it.sender) for it in self.sources(kind="event") if it.sender != "host"]

    @property
    def branch(self):
        return self.github.pulls[1]["head"]["ref"]
