# shellcheck shell=bash
# Installs what ./run needs and this machine lacks: system packages with apt, and all else under build/.

venv=${root:?}/build/venv

say() { echo "run: $*" >&2; }
die() { say "$@"; exit 2; }

# Elsewhere than on Debian and Ubuntu this does nothing, and CMake names what is missing.
need_packages() {
    command -v apt-get >/dev/null || return 0
    local installed package missing=() sudo=()
    installed=$(dpkg-query --show --showformat='${db:Status-Status} ${Package}\n' "$@" 2>/dev/null || true)
    for package in "$@"; do
        [[ $'\n'$installed$'\n' == *$'\n'"installed $package"$'\n'* ]] || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    if ((EUID != 0)); then
        command -v sudo >/dev/null || die "as root, run: apt-get install ${missing[*]}"
        sudo=(sudo)
    fi
    say "installing ${missing[*]}"
    "${sudo[@]}" apt-get -qq update >&2 || say "some package lists are out of date"
    "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq --no-install-recommends install "${missing[@]}" \
        </dev/null >&2 || die "apt could not install ${missing[*]}"
}

# With Python's, so that `pip install .` works after any command.
need_build_tools() {
    need_packages g++ cmake ninja-build pkgconf libfmt-dev libhwy-dev libtbb-dev nlohmann-json3-dev libcli11-dev \
        libvips-dev libjpeg-dev libtiff-dev libdeflate-dev libexpat1-dev python3-dev python3-venv "$@"
}

# Puts the virtual environment on PATH, and gives pip these arguments, unless it has had them and their files before.
need_python() {
    [[ -x $venv/bin/pip ]] || python3 -m venv "$venv"
    export PATH=$venv/bin:$PATH
    local argument stamp
    stamp=$venv/installed-$(for argument in "$@"; do
        if [[ -f $argument ]]; then cat "$argument"; else echo "$argument"; fi
    done | sha256sum | cut -c -16)
    [[ ! -f $stamp ]] || return 0
    say "pip install $*"
    python -m pip install --quiet --disable-pip-version-check "$@" >&2 || die "pip could not install $*"
    touch "$stamp"
}

has_driver() { [[ $(PATH=$PATH:/sbin ldconfig -p) == *libcuda.so.1* ]]; }

# CUDA 13 needs driver 580 and a GPU of compute capability 7.5. With no driver, the tests only compile kernels.
newest_cuda() {
    has_driver || { echo 13; return; }
    { nvidia-smi --query-gpu=driver_version,compute_cap --format=csv,noheader 2>/dev/null || true; } |
        awk -F , '$1 + 0 < 580 || $2 + 0 < 7.5 { old = 1 } END { print (old || NR == 0 ? 12 : 13) }'
}

has_nvrtc() {
    local library=libnvrtc.so.$1
    [[ $(PATH=$PATH:/sbin ldconfig -p) == *"$library "* || -e ${CUDA_HOME:-/usr/local/cuda}/lib64/$library ||
        -e /usr/local/cuda/lib64/$library ]]
}

need_nvrtc() {
    [[ -z ${PIXFUSE_NVRTC_DIR:-} ]] || return 0
    local cuda package=nvidia-cuda-nvrtc-cu12 folder=cuda_nvrtc
    cuda=$(newest_cuda)
    if has_nvrtc 12 || has_nvrtc "$cuda"; then return 0; fi
    if ((cuda == 13)); then package='nvidia-cuda-nvrtc==13.0.*' folder=cu13; fi
    need_python "$package"
    PIXFUSE_NVRTC_DIR=$(python -c 'import sysconfig; print(sysconfig.get_path("platlib"))')/nvidia/$folder/lib
    export PIXFUSE_NVRTC_DIR
}

# PyTorch 2.1 and 2.2 bring an NVRTC that lacks some of what later ones have. NVIDIA published it for x86-64 alone.
need_oldest_nvrtc() {
    oldest_nvrtc=
    [[ $(uname -m) == x86_64 ]] || return 0
    need_python --target "$venv/nvrtc-12.0" 'nvidia-cuda-nvrtc-cu12==12.0.*'
    oldest_nvrtc=$venv/nvrtc-12.0/nvidia/cuda_nvrtc/lib
}

need_frameworks() {
    need_python -r "$root/tests/python/requirements-frameworks.txt"
    if has_driver; then need_python -r "$root/tests/python/requirements-cuda.txt"; fi
}
