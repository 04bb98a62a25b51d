#!/usr/bin/env bash
# Installs ctrecon in each way that a user might, in an empty folder, and reconstructs a ball with it.
#
#   run.sh [--build FOLDER] [--wheel FILE] [program|find_package|packages|fetch_content|git_url|wheel|minimal_root]...
#
# By default it tries every way, on the last commit. With --build, the first three use that build as it is. With
# --wheel, the last two use that wheel. minimal_root needs root's rights, and takes them with sudo.
# CUDAARCHS=90 and CMAKE_{CXX,CUDA}_COMPILER_LAUNCHER=ccache in the environment save most of the time.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
checkout=${here%/tests/install}
build= wheel= as_root=()
((EUID == 0)) || as_root=(sudo)
[[ ${1-} != --build ]] || { build=$(realpath "$2"); shift 2; }
[[ ${1-} != --wheel ]] || { wheel=$(realpath "$2"); shift 2; }
(($#)) || set -- program find_package packages fetch_content git_url wheel minimal_root

scratch=$(mktemp -d)
trap '[[ ! -d $scratch/minimal_root ]] || "${as_root[@]}" rm -rf "$scratch/minimal_root"; rm -rf "$scratch"' EXIT
unset PYTHONPATH
export CTRECON_DEVICES=${CTRECON_TEST_DEVICES-cpu} CMAKE_GENERATOR=${CMAKE_GENERATOR-Ninja}
export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL-$(nproc)}
# With these settings, builds in different scratch folders share their ccache entries.
export CCACHE_BASEDIR=$scratch CCACHE_NOHASHDIR=1 SKBUILD_BUILD_DIR=build TMPDIR=$scratch

fail() { echo "FAILED: $*" >&2; exit 1; }
quietly() { "$@" >"$scratch/log" 2>&1 || { tail -n 60 "$scratch/log" >&2; fail "$*"; }; }
commit() { git -C "$checkout" rev-parse HEAD; }
clone() { quietly git clone "$checkout" "$1" && quietly git -C "$1" checkout --detach "$(commit)"; }

need_build() {
  [[ -z $build ]] || return 0
  clone "$scratch/source"
  build=$scratch/source/build
  quietly cmake -S "$scratch/source" -B "$build" -DCTRECON_TESTS=OFF
  quietly cmake --build "$build"
}

need_wheel() {
  [[ -z $wheel ]] || return 0
  clone "$scratch/wheel_source"
  quietly env -u SKBUILD_BUILD_DIR "$scratch/wheel_source/dev" wheel
  mv "$scratch"/wheel_source/dist/*.whl "$scratch"
  rm -rf "$scratch/wheel_source"
  wheel=$(echo "$scratch"/*.whl)
}

# Installs and then moves the installation, so that nothing can depend on the original prefix.
install_into() {
  need_build
  quietly cmake --install "$build" --prefix "$PWD/first"
  mv first "$1"
}

# check_loads BINARY FOLDER fails unless BINARY loads the libctrecon in FOLDER.
check_loads() {
  [[ $(realpath "$(ldd "$1" | awk '/libctrecon/ {print $3}')") == "$(realpath "$2")"/* ]] ||
    fail "$1 does not load the library in $2"
}

check_command() {
  echo '{"ellipsoids": [{"center": [0, 0, 0], "semi_axes": [10, 10, 10], "attenuation": 0.02}]}' >ball.json
  quietly "$1" simulate -o ball.h5 --phantom ball.json --detector 33 --views 60
  quietly "$1" fdk ball.h5 -o middle.nrrd --size 1 --voxel-size 1
  # An NRRD file ends with its voxels, so the last 4 bytes are the only voxel.
  tail -c 4 middle.nrrd | od -A n -t f4 | awk '{print $1, "/mm in the middle"; exit !($1 > 0.0196 && $1 < 0.0204)}' ||
    fail "the ball of $1 is not 0.02 /mm"
}

check_consumer() {
  quietly cmake -S "$here/consumer" -B consumer "$@"
  quietly cmake --build consumer --target reconstruct
  consumer/reconstruct || fail "the consumer's reconstruction"
}

check_python() {
  check_command venv/bin/ctrecon
  local package=(venv/lib/python*/site-packages/ctrecon)
  check_loads "$package"/_core.*.so "$package"
  [[ -f $package/py.typed && -f $package/_core.pyi ]] || fail "the package has no types"
  venv/bin/python - <<'PYTHON' || fail "the reconstruction in Python"
import importlib.metadata
import ctrecon
volume = ctrecon.fdk(ctrecon.open_scan("ball.h5"), ctrecon.Grid(1, 1))
assert abs(volume.item() - 0.02) < 4e-4, volume
assert ctrecon.__version__ == importlib.metadata.version("ctrecon")
PYTHON
}

try_program() {
  install_into prefix
  check_command prefix/bin/ctrecon
  nm -DC --defined-only "$(find prefix -name libctrecon.so)" >exports
  ! grep -E '^\S+ \S (std::|fmt::|cuda)|ctrecon::(cuda|hdf5|solvers)::' exports || fail "the library exports its internals"
  bash -c 'source prefix/share/bash-completion/completions/ctrecon && complete -p ctrecon >/dev/null' ||
    fail "the completion"
}

try_find_package() {
  install_into prefix
  check_consumer -DCMAKE_PREFIX_PATH="$PWD/prefix"
  check_loads consumer/reconstruct prefix
  ! grep -iE 'cuda|cufft|hdf5|fmt|tiff' <(sed "s|$scratch||g; s|$here||g" consumer/build.ninja consumer/CMakeCache.txt) ||
    fail "the consumer needs more than Eigen"
}

try_packages() {
  need_build
  quietly cpack --config "$build/CPackConfig.cmake" -B made
  mkdir tarball deb
  tar -x -f made/*.tar.gz -C tarball --strip-components 1
  (cd tarball && check_command bin/ctrecon && check_consumer -DCMAKE_PREFIX_PATH="$PWD")
  dpkg-deb --extract made/*.deb deb
  (cd deb && check_command usr/bin/ctrecon && check_consumer -DCMAKE_PREFIX_PATH="$PWD/usr")
  dpkg-deb --field made/*.deb Depends | grep libhdf5 | grep -q libtiff || fail "the .deb does not name its libraries"
  ! dpkg-deb --field made/*.deb Depends | grep cufft || fail "the .deb insists on cuFFT"
}

try_fetch_content() {
  check_consumer -DCTRECON_URL="file://$checkout" -DCTRECON_TAG="$(commit)"
}

try_git_url() {
  python3 -m venv venv
  quietly venv/bin/pip install "git+file://$checkout@$(commit)"
  check_python
}

# The wheel must work beside h5py and PyTorch from PyPI, each of which brings its own HDF5 or OpenMP.
try_wheel() {
  need_wheel
  python3 -m venv venv
  quietly venv/bin/pip install "$wheel" h5py torch
  check_python
  quietly venv/bin/python "$here/beside_others.py" ctrecon h5py torch
  quietly venv/bin/python "$here/beside_others.py" torch h5py ctrecon
  quietly venv/bin/python "$here/check_licences.py" "$wheel"
}

# This installs the wheel into the smallest system of this machine's release that has Python, and no network.
try_minimal_root() {
  need_wheel
  local release
  release=$(source /etc/os-release && echo "$VERSION_CODENAME")
  mkdir -p root/trial
  python3 -m venv venv
  quietly venv/bin/pip download --only-binary=:all: --dest root/trial "$wheel" pip \
    --python-version "$(/usr/bin/python3 -c 'import platform; print(platform.python_version())')"
  quietly "${as_root[@]}" debootstrap --variant=minbase --include=python3 "$release" root
  { echo 'set -euo pipefail; cd /trial; scratch=/trial'; declare -f fail quietly check_loads check_command check_python
    cat <<'INSIDE'; } >root/trial/check.sh
mount -t proc proc /proc
python3 -m venv --without-pip venv
quietly venv/bin/python "$(echo pip-*.whl)/pip" install --no-index --find-links . ctrecon-*.whl
check_python
venv/bin/ctrecon fdk ball.h5 -o volume.h5 --size 8 2>notices
[[ $(grep -c 'using the CPU' notices) == 1 ]] || fail "there is not exactly one notice that no GPU is used"
# A file of angles as Windows saves it, in UTF-16 and in Latin-1, must need no converter of the system.
for encoding in utf-16 latin-1; do
  python3 -c "open('angles.txt', 'w', encoding='$encoding').write('# \xb0\n' + '\n'.join(map(str, range(0, 360, 6))))"
  quietly venv/bin/ctrecon info ball.h5 --angles angles.txt
done
INSIDE
  "${as_root[@]}" unshare --mount --net chroot root env -i PATH=/usr/bin bash /trial/check.sh
}

for way; do declare -F "try_$way" >/dev/null || fail "there is no way '$way'; see the top of $0"; done
for way; do
  echo "== $way"
  mkdir "$scratch/$way"
  cd "$scratch/$way"
  "try_$way"
done
echo "Every way worked."
