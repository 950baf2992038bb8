"""Tests that need a system program skip without it, except in CI."""

import os
import shutil

import pytest


def lacking(what):
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"needs {what}")


def program(name):
    return shutil.which(name) or lacking(f"the program {name}")
