"""Asks dpkg which installed packages own files, and what they depend on."""
import os
import re
import subprocess


def query(*arguments):
    return subprocess.run(["dpkg-query", *arguments], capture_output=True, text=True).stdout


def names_in(relations):
    """The package names in a field such as "libc6 (>= 2.34), mawk | gawk"."""
    return set(re.findall(r"(?:^|[,|])\s*([\w.+-]+)", relations))


def owners(paths):
    """Maps each file to its package, or None. dpkg may know /usr/lib/x as /lib/x."""
    def spellings(path):
        both = [os.path.normpath(path), os.path.realpath(path)]
        return [y for x in both for y in (x, x.removeprefix("/usr"))]

    wanted = {spelling for path in paths for spelling in spellings(path)}
    known = {}
    for package, _, path in (x.partition(": ") for x in query("-S", *wanted).splitlines()):
        if not package.startswith("diversion "):
            known[path] = package.split(":")[0]
    return {path: next((known[x] for x in spellings(path) if x in known), None) for path in paths}


class InstalledPackages:
    def __init__(self):
        self.needs, self.providers, self.required = {}, {}, set()
        fields = "${Package}\t${Priority}\t${Provides}\t${Pre-Depends}, ${Depends}\n"
        for line in query("-W", "-f", fields).splitlines():
            package, priority, provides, needs = line.split("\t")
            self.needs[package] = [names_in(x.split("|")[0]) for x in needs.split(",")]
            for name in names_in(provides):
                self.providers.setdefault(name, package)
            if priority == "required":
                self.required.add(package)

    def direct_needs(self, package):
        """As apt chooses on a bare machine: the first of each set of alternatives."""
        names = set().union(*self.needs.get(package, []))
        return {x if x in self.needs else self.providers.get(x, x) for x in names}

    def brought_by(self, packages):
        """What a minimal Debian has once these are installed."""
        found, pending = set(), set(packages) | self.required
        while pending:
            found |= pending
            pending = set().union(*map(self.direct_needs, pending)) - found
        return found
