#!/bin/bash
# Lints and type-checks the scripts of the HTML pages.
set -euo pipefail
cd "$(dirname "$0")/../lockprof/html"

# Debian's eslint finds its modules here, even when another Node.js comes first on PATH.
NODE_PATH=/usr/share/nodejs eslint --format unix web
tsc --project .
