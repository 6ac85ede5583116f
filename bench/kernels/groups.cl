// c = a * b as the HOpenCL paper does it: one work-item for each element, in groups of BLOCK_SIZE x BLOCK_SIZE.
// With DMA, a group first fetches its rows of a, each INNER long, into local memory.

__kernel __attribute__((reqd_work_group_size(BLOCK_SIZE, BLOCK_SIZE, 1)))
void multiply(__global const float *restrict a, __global const float *restrict b, __global float *restrict c,
              int inner, int columns, int activate) {
    const int x = get_local_id(0), y = get_local_id(1), tiles_across = columns / BLOCK_SIZE;
    const int row = get_group_id(0) / tiles_across * BLOCK_SIZE + y;
    const int column = get_group_id(0) % tiles_across * BLOCK_SIZE + x;
#ifdef DMA
    __local float rows[BLOCK_SIZE][INNER];
    for (int start = 0; start < inner; start += BLOCK_SIZE) rows[y][start + x] = a[row * inner + start + x];
    barrier(CLK_LOCAL_MEM_FENCE);
    __local const float *own = rows[y];
#else
    __global const float *own = a + row * inner;
#endif
    float sum = 0.0f;
    for (int k = 0; k < inner; k++) sum += own[k] * b[k * columns + column];
    c[row * columns + column] = sum;
}
