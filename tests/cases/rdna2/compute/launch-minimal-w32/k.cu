// Stores the thread number.
#include "gpu.h"
KERNEL(u32 *out) {
  out[TX] = TX;
}
// Built with: clang-19 -x hip --cuda-device-only --offload-arch=gfx1030 --no-gpu-bundle-output -nogpuinc -nogpulib -fuse-cuid=none -w -fno-strict-aliasing -O2 -ffp-contract=off -I ../.. k.cu -o k.hsaco
