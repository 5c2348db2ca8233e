# Sourced from the repository's root. Installs the outside tools that the tests need into .tools/, once, and puts
# them in the environment. They come from conda-forge, through micromamba, which is fetched too if it is missing.

tools="$PWD/.tools"
packages=(spirv-tools=2026.4 clangxx=19 llvm-tools=19 libvulkan-loader=1.4 mesa-lavapipe=26.2 vulkan-validation-layers=1.4
  libvulkan-headers=1.4 cmake pkg-config parallel jq glslang=16 python=3.12 ruff mypy glfw xorg-xvfb-server)

case "$(uname -s)-$(uname -m)" in
  Linux-x86_64) platform=linux-64 ;;
  Linux-aarch64) platform=linux-aarch64 ;;
  *) echo "The tests need Linux (a container or WSL will do), not $(uname -sm)." >&2; exit 2 ;;
esac

find_micromamba() {
  command -v micromamba && return
  if [ ! -x "$tools/bin/micromamba" ]; then
    local releases=https://github.com/mamba-org/micromamba-releases/releases
    echo "Fetching micromamba" >&2
    curl --fail --silent --show-error --location --create-dirs --output "$tools/bin/micromamba" \
      "${MICROMAMBA_URL:-$releases/latest/download/micromamba-$platform}" || return
    chmod +x "$tools/bin/micromamba"
  fi
  echo "$tools/bin/micromamba"
}

if [ "$(cat "$tools/installed" 2>/dev/null)" != "${packages[*]}" ]; then
  mkdir -p "$tools"
  rm -rf "$tools/env"
  micromamba=$(find_micromamba)
  echo "Installing ${packages[*]} into .tools/" >&2
  "$micromamba" create --quiet --yes --root-prefix "$tools/cache" --prefix "$tools/env" \
    --override-channels --channel conda-forge "${packages[@]}"
  # Expose only what the tests call, so that the packages' linker and libraries do not shadow the system's.
  mkdir -p "$tools/path" "$tools/lib" "$tools/layers"
  ln -sf "$tools"/env/bin/{spirv-*,clang++,clang++-19,cmake,parallel,perl,jq,glslang,ruff,mypy,Xvfb} "$tools/path/"
  ln -sf "$tools/env/bin/llvm-mc" "$tools/path/llvm-mc-19"
  ln -sf "$tools/env/bin/pkg-config.bin" "$tools/path/pkg-config"
  ln -sf "$tools"/env/lib/libvulkan.* "$tools/lib/"
  sed "s|\"libVkLayer|\"../env/lib/libVkLayer|" \
    "$tools/env/share/vulkan/explicit_layer.d/VkLayer_khronos_validation.json" > "$tools/layers/validation.json"
  echo "${packages[*]}" > "$tools/installed"
fi

# The report's test needs Chromium, which conda-forge lacks. CHROMIUM names one that is installed elsewhere.
find_chromium() {
  command -v chromium || command -v chromium-browser || command -v google-chrome
}
if [ -z "${CHROMIUM:-}" ] && ! find_chromium >/dev/null && command -v apt-get >/dev/null; then
  echo "Installing Chromium with apt-get" >&2
  as_root=$([ "$(id -u)" = 0 ] || echo sudo)
  { $as_root apt-get -qq update && $as_root apt-get -qq install -y --no-install-recommends chromium >/dev/null; } ||
    echo "Chromium could not be installed, so the report's test will fail" >&2
fi
CHROMIUM="${CHROMIUM:-$(find_chromium || echo chromium)}"

export CHROMIUM PATH="$tools/path:$PATH"
export LD_LIBRARY_PATH="$tools/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
VK_ICD_FILENAMES=$(ls "$tools"/env/share/vulkan/icd.d/lvp*.json)
export VK_ICD_FILENAMES VK_LAYER_PATH="$tools/layers" VULKAN_HEADERS="$tools/env/include"
