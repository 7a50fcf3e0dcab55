"""Asks systemd how it reads the installed units. Nothing is started."""
import ctypes
import errno
import os
import re
import shutil
import subprocess
from pathlib import Path

from product import SOURCE, UNPACKED, find_program


def verify(directory, unit, level):
    env = {**os.environ, "SYSTEMD_UNIT_PATH": f"{directory}:{UNPACKED}/lib/systemd/system",
           "SYSTEMD_LOG_LEVEL": level}
    return subprocess.run([find_program("systemd-analyze"), "verify", "--man=no", unit], env=env,
                          check=True, capture_output=True, text=True)


def command_that_systemd_would_run(prefix, directory):
    """With the units linked, as by `systemctl link`. The manual's recipe must pass as well."""
    for unit in (prefix / "lib/systemd/system").iterdir():
        (directory / unit.name).symlink_to(unit)
    recipe = re.search(r"```ini\n(.*?)```", (SOURCE / "docs/services.md").read_text(), re.S)[1]
    (directory / "app.service").write_text(recipe + "ExecStart=/bin/true\n")
    for unit in "app.service", "run-lockprof.mount", "lockprof-agent.service":
        assert verify(directory, unit, "info").stderr == ""
    dump = verify(directory, "lockprof-agent.service", "debug").stdout
    name = re.search(r"Command Line: /usr/bin/env (\S+) agent", dump)[1]
    return Path(shutil.which(name, path=re.search(r"Environment: PATH=(.*)", dump)[1]))


def calls_in(names):
    """The system calls of a SystemCallFilter, with its groups spelt out."""
    listing = subprocess.check_output([find_program("systemd-analyze"), "syscall-filter"],
                                      text=True, stderr=subprocess.DEVNULL)
    groups = {words[0]: words[1:] for block in re.sub("#.*", "-", listing).split("\n\n")
              if (words := block.split())}

    def spell(name):
        return set().union(*map(spell, groups[name])) if name[0] == "@" else {name}
    return set().union(*map(spell, names.split())) - {"-"}


def calls_allowed_to_the_agent():
    unit = (SOURCE / "packaging/lockprof-agent.service.in").read_text()
    allowed = set()
    for denies, names in re.findall(r"^SystemCallFilter=(~?)(.*)", unit, re.M):
        allowed = allowed - calls_in(names) if denies else allowed | calls_in(names)
    return allowed


def confinement(calls):
    """A preexec_fn after which all other system calls fail with EPERM, as under the unit."""
    act_errno, act_allow = 0x00050000, 0x7fff0000
    library = ctypes.CDLL("libseccomp.so.2")
    library.seccomp_init.restype = ctypes.c_void_p
    rules = ctypes.c_void_p(library.seccomp_init(act_errno | errno.EPERM))
    for call in calls:
        library.seccomp_rule_add(rules, act_allow,
                                 library.seccomp_syscall_resolve_name(call.encode()), 0)

    def confine():
        assert library.seccomp_load(rules) == 0
    return confine
