"""Warnings for the Policy rules of a home that can never match."""

from ..config.home import invalid_profiles
from ..core.policy.unreachable import unreachable
from ..core.settings.home import Home


def problems(home: Home) -> list[str]:
    """These are only warnings, since a profile may shadow an inherited rule on purpose."""
    found = [
        (bot, ("policy", index), cause)
        for bot, profile in home.profiles.items()
        for index, cause in unreachable(profile.policy)
    ]
    return [str(problem) for problem in invalid_profiles(home, found).problems] if found else []
