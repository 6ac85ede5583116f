// c = a * b by tiles in local memory. All three are row-major, with sizes that are multiples of BLOCK_SIZE.
// Build options: BLOCK_SIZE, WORK_ITEMS, COMPUTE_UNITS, and WITH_TANH if `activate` may be set.

#if defined(INTELFPGA_CL) || defined(ALTERA_CL)
// The FPGA compiler widens the data path by WORK_ITEMS itself.
#define ROWS_PER_ITEM 1
#define REPLICATION __attribute__((num_simd_work_items(WORK_ITEMS))) __attribute__((num_compute_units(COMPUTE_UNITS)))
#else
// Elsewhere the same widening is done by hand: one work-item computes WORK_ITEMS rows.
#define ROWS_PER_ITEM WORK_ITEMS
#define REPLICATION
#endif

__kernel REPLICATION __attribute__((reqd_work_group_size(BLOCK_SIZE, BLOCK_SIZE / ROWS_PER_ITEM, 1)))
void multiply(__global const float *restrict a, __global const float *restrict b, __global float *restrict c,
              int inner, int columns, int activate) {
    __local float a_tile[BLOCK_SIZE][BLOCK_SIZE];
    __local float b_tile[BLOCK_SIZE][BLOCK_SIZE];
    const int x = get_local_id(0), top = get_local_id(1) * ROWS_PER_ITEM;
    // Groups come as one long row, because GPUs allow few of them along the second dimension.
    const int tiles_across = columns / BLOCK_SIZE;
    const int row = get_group_id(0) / tiles_across * BLOCK_SIZE + top;
    const int column = get_group_id(0) % tiles_across * BLOCK_SIZE + x;

    float sums[ROWS_PER_ITEM];
#pragma unroll
    for (int r = 0; r < ROWS_PER_ITEM; r++) sums[r] = 0.0f;

    for (int start = 0; start < inner; start += BLOCK_SIZE) {
#pragma unroll
        for (int r = 0; r < ROWS_PER_ITEM; r++) {
            a_tile[top + r][x] = a[(row + r) * inner + start + x];
            b_tile[top + r][x] = b[(start + top + r) * columns + column];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
        for (int k = 0; k < BLOCK_SIZE; k++) {
#pragma unroll
            for (int r = 0; r < ROWS_PER_ITEM; r++) sums[r] += a_tile[top + r][k] * b_tile[k][x];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }

#pragma unroll
    for (int r = 0; r < ROWS_PER_ITEM; r++) {
#ifdef WITH_TANH
        if (activate) sums[r] = tanh_core(sums[r]);
#endif
        c[(row + r) * columns + column] = sums[r];
    }
}
