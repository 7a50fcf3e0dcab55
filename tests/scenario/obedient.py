"""Drives tests/hosts/obedient.c, a host whose contentions are known exactly."""
import json
import subprocess

from product import lock_named


class Obedient:
    """A listening host under plain LD_PRELOAD, capturing everything unless told otherwise."""

    def __init__(self, product, *orders, launcher=(), **settings):
        env = product.environment(preload=True, **{"sampler": "all", **settings})
        preload = "LD_PRELOAD=" + env.pop("LD_PRELOAD")
        self.process = product.start(*launcher, "env", preload, product.host("obedient"), *orders,
                                     "listen", env=env, stdin=subprocess.PIPE,
                                     stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        self.pid = self.process.pid
        assert self.process.stdout.readline() == "done\n", self.process.stderr.read()

    def order(self, words):
        """Returns the next line that the host prints."""
        print(words, file=self.process.stdin, flush=True)
        line = self.process.stdout.readline()
        assert line, "the host has ended"
        return line

    def kill(self):
        self.process.kill()
        self.process.wait()

    def finish(self):
        """Lets it exit. Returns what it wrote to standard error."""
        errors = self.process.communicate()[1]
        assert self.process.returncode == 0
        return errors


def contentions(product, profile):
    report = product.report(profile)
    return lock_named(report, "store_lock")["contentions"]["value"] if report["locks"] else 0


def listed(product, *options):
    return json.loads(product.call("list", "--format", "json", *options).stdout)["processes"]


def refusal(product, *arguments, status=2, **options):
    """The one line with which the command refuses."""
    done = product.call(*arguments, status=status, **options)
    assert done.stdout == "" and done.stderr.count("\n") == 1, done.stderr
    return done.stderr
