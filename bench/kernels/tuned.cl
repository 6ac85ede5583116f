// c = a * b for GPUs, with sizes that are multiples of 128.
// A group of 256 work-items computes a 128 x 128 tile, and each work-item 8 x 8 of it in registers.
// The next slices of a and b are fetched while the current ones are multiplied.

#define TILE 128
#define DEPTH 8

__kernel __attribute__((reqd_work_group_size(256, 1, 1)))
void multiply(__global const float4 *restrict a, __global const float4 *restrict b, __global float4 *restrict c,
              int inner, int columns, int activate) {
    // The slice of a is stored transposed, and padded so that those stores hit different banks.
    __local float4 a_slices[2][DEPTH][TILE / 4 + 1];
    __local float4 b_slices[2][DEPTH][TILE / 4];
    const int item = get_local_id(0);
    // Each 32 neighbouring work-items cover 4 x 8 places, which keeps their local reads to few distinct words.
    const int x = (item / 32 % 2) * 8 + item % 8, y = (item / 64) * 4 + item % 32 / 8;
    const int top = get_group_id(0) / (columns / TILE) * TILE, left = get_group_id(0) % (columns / TILE) * TILE;

    const int a_row = item / 2, a_depth = item % 2 * 4, b_depth = item / 32, b_column = item % 32;
    a += ((top + a_row) * inner + a_depth) / 4;
    b += (b_depth * columns + left) / 4 + b_column;
    float4 a_next = *a, b_next = *b;

    float4 sums[8][2];
#pragma unroll
    for (int r = 0; r < 8; r++) sums[r][0] = sums[r][1] = (float4)(0.0f);

    for (int start = 0, side = 0; start < inner; start += DEPTH, side ^= 1) {
        ((__local float *)a_slices[side][a_depth + 0])[a_row] = a_next.x;
        ((__local float *)a_slices[side][a_depth + 1])[a_row] = a_next.y;
        ((__local float *)a_slices[side][a_depth + 2])[a_row] = a_next.z;
        ((__local float *)a_slices[side][a_depth + 3])[a_row] = a_next.w;
        b_slices[side][b_depth][b_column] = b_next;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (start + DEPTH < inner) {
            a += DEPTH / 4;
            b += DEPTH * columns / 4;
            a_next = *a;
            b_next = *b;
        }
#pragma unroll
        for (int k = 0; k < DEPTH; k++) {
            const float4 upper = a_slices[side][k][y], lower = a_slices[side][k][16 + y];
            const float4 near = b_slices[side][k][x], far = b_slices[side][k][16 + x];
            const float factors[8] = {upper.x, upper.y, upper.z, upper.w, lower.x, lower.y, lower.z, lower.w};
#pragma unroll
            for (int r = 0; r < 8; r++) {
                sums[r][0] += factors[r] * near;
                sums[r][1] += factors[r] * far;
            }
        }
    }

#pragma unroll
    for (int r = 0; r < 8; r++) {
        const int place = ((top + r / 4 * 64 + y * 4 + r % 4) * columns + left) / 4 + x;
        c[place] = sums[r][0];
        c[place + 16] = sums[r][1];
    }
}
