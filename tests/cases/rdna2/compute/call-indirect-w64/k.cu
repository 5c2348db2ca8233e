// Calls through a function pointer that differs between threads.
#include "gpu.h"
CALLED u32 twice(u32 a) { return a * 2 + 1; }
CALLED u32 hash(u32 a) { return mix(a, 9); }
CALLED u32 flip(u32 a) { return __brev(a); }
KERNEL(u32 *out, const u32 *in) {
  u32 i = GID, v = in[i];
  u32 (*f)(u32) = v & 1 ? twice : v & 2 ? hash : flip;
  ROLLED FOR(j, 3) { v = f(v); if (v & 8) f = hash; }
  out[i] = v;
}
// Built with: clang-19 -x hip --cuda-device-only --offload-arch=gfx1030 --no-gpu-bundle-output -nogpuinc -nogpulib -fuse-cuid=none -w -fno-strict-aliasing -O3 -ffp-contract=off -mwavefrontsize64 -I ../.. k.cu -o k.hsaco
