// c = a * b for GPUs, with sizes that are multiples of 128.
// A group of 128 work-items computes a 128 x 128 tile, and each work-item 16 x 8 of it in registers.
// With 8 x 8 and twice the work-items, one register more than 128 halves the groups that an NVIDIA GPU holds.
// Each step of the product hides the reads for the next, and each slice of a and b the fetch of the next.

#define TILE 128
#define DEPTH 8
#define ROWS 16
#define COLUMNS 8
#define EACH(i, count) _Pragma("unroll") for (int i = 0; i < (count); i++)

// The slice of a is transposed, and padded so that storing it hits different banks.
typedef struct {
    float4 a[DEPTH][TILE / 4 + 1], b[DEPTH][TILE / 4];
} Slice;

// A work-item's share of a slice.
typedef struct {
    float4 a[2], b[2];
} Share;

// What a work-item multiplies in one step.
typedef struct {
    float a[ROWS], b[COLUMNS];
} Factors;

Share fetch(__global const float4 *restrict a, __global const float4 *restrict b, int inner, int columns) {
    const Share share = {{a[0], a[TILE / 2 * (inner / 4)]}, {b[0], b[DEPTH / 2 * (columns / 4)]}};
    return share;
}

void stage(__local Slice *slice, Share share, uint item) {
    EACH(i, 2) {
        __local float *column = (__local float *)slice->a[item % 2 * 4] + item / 2 + i * TILE / 2;
        const float parts[4] = {share.a[i].x, share.a[i].y, share.a[i].z, share.a[i].w};
        EACH(k, 4) column[k * (TILE + 4)] = parts[k];
        slice->b[item / 32 + i * DEPTH / 2][item % 32] = share.b[i];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
}

void spread(float *into, float4 four) {
    into[0] = four.x, into[1] = four.y, into[2] = four.z, into[3] = four.w;
}

Factors read_step(__local const Slice *slice, int k, int x, int y) {
    Factors factors;
    EACH(i, ROWS / 4) spread(factors.a + 4 * i, slice->a[k][y + i * TILE / ROWS]);
    EACH(i, COLUMNS / 4) spread(factors.b + 4 * i, slice->b[k][x + i * TILE / COLUMNS]);
    return factors;
}

__kernel __attribute__((reqd_work_group_size(128, 1, 1)))
void multiply(__global const float4 *restrict a, __global const float4 *restrict b, __global float4 *restrict c,
              int inner, int columns, int activate) {
    __local Slice slices[2];
    const uint item = get_local_id(0), warp = item / 32, lane = item % 32;
    // Each 32 neighbouring work-items cover 4 x 8 places, which keeps their local reads to few distinct words.
    const int x = warp % 2 * 8 + lane / 2 % 8, y = warp / 2 * 4 + lane / 16 * 2 + lane % 2;
    const int top = get_group_id(0) / (columns / TILE) * TILE, left = get_group_id(0) % (columns / TILE) * TILE;
    a += (top + item / 2) * (inner / 4) + item % 2;
    b += item / 32 * (columns / 4) + left / 4 + item % 32;

    float sums[ROWS][COLUMNS];
    EACH(r, ROWS) EACH(j, COLUMNS) sums[r][j] = 0.0f;
    stage(slices, fetch(a, b, inner, columns), item);
    Factors next = read_step(slices, 0, x, y);
    for (int end = DEPTH, side = 0; end <= inner; end += DEPTH) {
        // The last slice is fetched twice, which costs less than a branch around the fetch.
        if (end < inner) a += DEPTH / 4, b += DEPTH * (columns / 4);
        const Share share = fetch(a, b, inner, columns);
        EACH(k, DEPTH) {
            const Factors now = next;
            if (k == DEPTH - 1) stage(slices + (side ^= 1), share, item);
            next = read_step(slices + side, (k + 1) % DEPTH, x, y);
            // Going to and fro, each product shares a factor with the one before.
            EACH(r, ROWS) EACH(i, COLUMNS) {
                const int j = r % 2 ? COLUMNS - 1 - i : i;
                sums[r][j] += now.a[r] * now.b[j];
            }
        }
    }

    EACH(r, ROWS) EACH(i, COLUMNS / 4) {
        const int row = top + (y + r / 4 * TILE / ROWS) * 4 + r % 4;
        const float *four = sums[r] + 4 * i;
        c[row * (columns / 4) + left / 4 + x + i * TILE / COLUMNS] = (float4)(four[0], four[1], four[2], four[3]);
    }
}
