"""What the shim links, exports and asks of the kernel, against what docs/safety.md says."""
import re
import subprocess

from product import SOURCE, find_program

OWN_EXPORTS = {"lockprof_labels_v1", "__asan_default_options"}
IN_OLD_LIBPTHREAD = {"pthread_getcpuclockid"}


def inspect(tool, *arguments):
    return subprocess.run([find_program(tool), *arguments], capture_output=True, text=True,
                          check=True).stdout


def documented(heading):
    """The names in backquotes in the first column of the table under a heading."""
    section = (SOURCE / "docs/safety.md").read_text().split(f"# {heading}\n")[1].split("\n#")[0]
    first_column = " ".join(re.findall(r"^\|([^|]*)\|", section, re.MULTILINE))
    return set(re.findall(r"`(\w+)`", first_column))


def test_it_links_libc_alone(product):
    dynamic = inspect("readelf", "--dynamic", product.shim)
    assert sorted(re.findall(r"Shared library: \[(.*)\]", dynamic)) == ["libc.so.6",
                                                                        "libpthread.so.0"]
    assert "BIND_NOW" in dynamic


def test_it_needs_nothing_newer_than_the_oldest_glibc(product):
    """A symbol that moved into libc later has a later version, so this finds those too."""
    needs = inspect("readelf", "--version-info", product.shim).split("Version needs section")[1]
    versions = re.findall(r"Name: (\S+)", needs)
    assert versions and all(re.fullmatch(r"GLIBC_2\.\d+(\.\d+)?", name) for name in versions)
    assert max(int(name.split(".")[1]) for name in versions) <= 28, versions

    lines = inspect("nm", "--dynamic", "--undefined-only", product.shim).splitlines()
    unversioned = {line.split()[1] for line in lines if line.split()[0] == "U" and "@" not in line}
    assert unversioned <= IN_OLD_LIBPTHREAD


def test_it_keeps_the_stack_unexecutable_and_its_tls_small(product):
    headers = {line.split()[0]: line.split()
               for line in inspect("readelf", "-lW", product.shim).splitlines() if line.strip()}
    assert headers["GNU_STACK"][6] == "RW"
    assert int(headers["TLS"][5], 16) <= 2560


def test_it_exports_only_what_it_interposes(product):
    lines = inspect("nm", "--dynamic", "--extern-only", "--defined-only", product.shim).splitlines()
    exports = {line.split()[2].split("@")[0] for line in lines if line.split()[1] != "A"}
    interposed = re.compile(r"(pthread_(mutex|rwlock|spin|cond|barrier)|mtx|cnd|sem)_\w+")
    others = {name for name in exports if not interposed.fullmatch(name)}
    assert "pthread_mutex_lock" in exports
    assert others == OWN_EXPORTS | documented("Calls that it watches")


def system_calls(host, preload, settings):
    """The names of the calls before the host's steady state, and during it."""
    log = host.product.scratch / "strace.log"
    outcome = host.run("marks_its_steady_state", preload=preload,
                       launcher=[find_program("strace"), "-f", "-o", log], **settings)
    assert outcome.status == 0
    start_up, steady = log.read_text().split(f'execve("{host.program}"')[1].split('"steady')
    return [set(re.findall(r"^\d+ +(\w+)\(", part, re.MULTILINE)) for part in (start_up, steady)]


def test_every_system_call_is_documented(host, mode):
    native_start_up, native_steady = system_calls(host, [], {})
    start_up, steady = system_calls(host, [host.shim], mode)
    assert "flock" in start_up and "madvise" in steady
    assert start_up - native_start_up <= documented("At start-up") | documented("Afterwards")
    # The second thread may still be starting.
    assert steady - native_steady - native_start_up <= documented("Afterwards")
    assert not steady & {"openat", "mmap", "brk", "rt_sigaction", "clone", "clone3"}


def test_a_caller_without_versions_gets_one_layout_of_condition(product):
    lines = inspect("nm", "--dynamic", "--defined-only", product.shim).splitlines()
    names = [line.split()[2] for line in lines if "pthread_cond_" in line]
    assert {name.split("@")[0].removeprefix("pthread_cond_") for name in names} == {
        "init", "destroy", "wait", "timedwait", "clockwait", "signal", "broadcast"}
    assert not any("GLIBC_2.2.5" in name for name in names)
