#!/usr/bin/env bash
# A first use of an installed package, in an empty folder. `spwin` and `python` are on the PATH.
set -euo pipefail

spwin generate --size 40 --density 0.2 --seed 1 -o a.mtx
spwin eval 'A' A=a.mtx -o a.mtx.xz
spwin eval 'A[1:] + A[:-1]' A=a.mtx.xz -o c.npz
spwin bench --backend cpu --sizes 600 --filter '^window/add/csr/Whole/600/cpu/total$' \
  --time-limit 0.05 --json r.json
spwin peers --header >spwin_peer.h
grep -q spw_peer_run spwin_peer.h

# The command finds its Python even if the environment is not activated.
env PATH=/usr/bin:/bin "$(command -v spwin)" report r.json -o report.html
grep -q Whole report.html

python - <<'END'
import pathlib, sys, scipy.io, scipy.sparse, spwin, spwin.command
a = scipy.sparse.csr_array(scipy.io.mmread("a.mtx"))
assert (scipy.sparse.load_npz("c.npz") != a[1:] + a[:-1]).nnz == 0
assert (spwin.asarray(a)[1:].to_scipy() != a[1:]).nnz == 0
package = pathlib.Path(spwin.__file__).parent
assert package.is_relative_to(sys.prefix)
assert spwin.command.find_command().is_relative_to(sys.prefix)
assert (package / "py.typed").exists() and (package / "_native.pyi").exists()
END
