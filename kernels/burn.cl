// Multiply-add chains with a known answer. The host defines UNROLL and SEEDS.
//
// Each pair (x, y) is turned a little by two shears at every step. That keeps the values bounded and all their
// bits busy, and it never damps an error: one flipped bit anywhere still shows at the end. fma() is exactly
// rounded in OpenCL, so the host can compute the same bits.

#define SHEAR(x, y)     \
  x = fma(y, turn, x);  \
  y = fma(x, -turn, y);

uint fold(uint hash, float8 value) {
  const uint8 bits = as_uint8(value);
  const uint lanes[8] = {bits.s0, bits.s1, bits.s2, bits.s3, bits.s4, bits.s5, bits.s6, bits.s7};
  for (int lane = 0; lane < 8; ++lane) hash = (hash ^ lanes[lane]) * 16777619u;
  return hash;
}

// `seeds` holds four vectors for each of SEEDS starting points. Every work item adds a hash of its result to the
// sum of its starting point, so the sums also tell whether every item ran, and ran in this launch.
kernel void burn(global const float8* seeds, global uint* sums, float angle, uint rounds, uint launch) {
  const uint seed = (uint)get_global_id(0) % SEEDS;
  const float8 turn = (float8)(angle);
  float8 x0 = seeds[4 * seed], y0 = seeds[4 * seed + 1], x1 = seeds[4 * seed + 2], y1 = seeds[4 * seed + 3];

#pragma unroll 1
  for (uint round = 0; round < rounds; ++round) {
#pragma unroll
    for (int step = 0; step < UNROLL; ++step) {
      SHEAR(x0, y0)
      SHEAR(x1, y1)
    }
  }

  const uint hash = fold(fold(fold(fold(0u, x0), y0), x1), y1);
  // The top bits move down so that making the term odd, which lets no missing item cancel out, loses nothing.
  atomic_add(&sums[seed], ((hash ^ (hash >> 16)) + launch) * 2u + 1u);
}
