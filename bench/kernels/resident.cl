// Training that stays on the device: a product of any shape, fused with what is done to each of its sums.

#define TILE 64
#define DEPTH 16
#define GROUP 256

// In the order of `Ending` in resident.rs.
enum { TANH, TANH_ERROR, TANH_BACK, SIGMOID, SIGMOID_ERROR, SIGMOID_BACK, DESCEND, RPROP, KEEP };

// A matrix is a buffer and an int4: its first cell, and the steps to the next row, column and layer.
#define AT(matrix, row, column) matrix[matrix##_layout.x + (row) * matrix##_layout.y + (column) * matrix##_layout.z]
// The same for one that is not transposed.
#define IN_ROW(matrix, row, column) matrix[matrix##_layout.x + (row) * matrix##_layout.y + (column)]

#define ENDING_PARAMETERS \
    int ending, __global float *out, int4 out_layout, __global const float *other, int4 other_layout, \
    __global const float *biases, __global float *extra, float4 constants
#define ENDING_OPERANDS out, out_layout, other, other_layout, biases, extra, constants

// `state` is the weight's step, last slope and last change. `constants` are the growth, the shrinkage and the steps' range.
static float rprop_change(__global float *state, float slope, float4 constants) {
    const float step = state[0], agreement = slope * state[1], last_change = state[2];
    if (agreement < 0.0f) {
        vstore3((float3)(fmax(step * constants.y, constants.z), 0.0f, 0.0f), 0, state);
        return -last_change;
    }
    const float next = agreement > 0.0f ? fmin(step * constants.x, constants.w) : step;
    const float change = slope == 0.0f ? 0.0f : -copysign(next, slope);
    vstore3((float3)(next, slope, change), 0, state);
    return change;
}

// What an ending needs beside the sum: a target, an activation, or the weight as it was.
static float known_at(int row, int column, ENDING_PARAMETERS) {
    return ending == TANH || ending == SIGMOID || ending == KEEP ? 0.0f : IN_ROW(other, row, column);
}

static void end(float sum, float known, int row, int column, int columns, ENDING_PARAMETERS) {
    const int cell = row * columns + column;
    float result;
    if (ending == KEEP) {
        result = sum;
    } else if (ending == DESCEND) {
        result = known - constants.x * sum;
    } else if (ending == RPROP) {
        result = known + rprop_change(extra + 3 * cell, sum, constants);
    } else if (ending == TANH_BACK || ending == SIGMOID_BACK) {
        result = sum * (ending == TANH_BACK ? 1.0f - known * known : known * (1.0f - known));
    } else {
        result = ending <= TANH_ERROR ? tanh(sum) : 1.0f / (1.0f + exp(-sum - biases[column]));
        if (ending == TANH_ERROR || ending == SIGMOID_ERROR) {
            const float error = result - known;
            extra[cell] = error * error;
            result = error * (ending == TANH_ERROR ? 1.0f - result * result : result * (1.0f - result));
        }
    }
    IN_ROW(out, row, column) = result;
}

// Ends four rows of four sums, whose columns are 16 apart. It fetches for all before it stores one, so the waits overlap.
static inline __attribute__((always_inline)) void end_16(const float4 *sums, int top, int left, int4 size, ENDING_PARAMETERS) {
    float known[16];
#pragma unroll
    for (int i = 0; i < 16; i++) {
        const int row = top + i / 4, column = left + i % 4 * 16;
        if (row < size.x && column < size.y) known[i] = known_at(row, column, ending, ENDING_OPERANDS);
    }
#pragma unroll
    for (int i = 0; i < 16; i++) {
        const int row = top + i / 4, column = left + i % 4 * 16;
        const float own[4] = {sums[i / 4].x, sums[i / 4].y, sums[i / 4].z, sums[i / 4].w};
        if (row < size.x && column < size.y) end(own[i % 4], known[i], row, column, size.y, ending, ENDING_OPERANDS);
    }
}

// A work-item's line, and its lane along the inner length. Neighbours fetch neighbouring words, whichever way the matrix lies.
static int2 place(int lanes, bool is_deep) {
    const int item = get_local_id(0), bits = 31 - clz(is_deep ? lanes : GROUP / lanes);
    const int2 parts = (int2)(item >> bits, item & ((1 << bits) - 1));
    return is_deep ? parts : parts.yx;
}

static float4 fetch(__global const float *matrix, int4 cells) {
    return (float4)(matrix[cells.x], matrix[cells.y], matrix[cells.z], matrix[cells.w]);
}

// `size` is the rows, the columns, the inner length, and how much of that one group takes. Where that is not all of it,
// each share goes to a layer of `out`.
// A work-item has four rows that are neighbours, so that those past the last row can rest, and every 16th column.
__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void product(int4 size, ENDING_PARAMETERS, __global const float *a, int4 a_layout, __global const float *b, int4 b_layout) {
    __local float4 a_slices[2][DEPTH][TILE / 4 + 1], b_slices[2][DEPTH][TILE / 4 + 1];
    // Four neighbours form a square, so that each read of local memory serves two of them.
    const int item = get_local_id(0), x = item / 2 % 16, y = item / 32 * 2 + item % 2, across = (size.y + TILE - 1) / TILE;
    const int top = get_group_id(0) / across * TILE, left = get_group_id(0) % across * TILE;
    const int first = get_group_id(1) * size.w, last = min(first + size.w, size.z);
    const int2 p = place(DEPTH, a_layout.z == 1), q = place(DEPTH, b_layout.z != 1);
    // Past the matrix's edge its last line is fetched again, for sums that are not kept.
    const int4 a_lines = a_layout.x + min(top + 4 * p.x + (int4)(0, 1, 2, 3), size.x - 1) * a_layout.y;
    const int4 b_lines = b_layout.x + min(left + q.x + (int4)(0, 16, 32, 48), size.y - 1) * b_layout.z;
    float4 sums[4] = {(float4)(0.0f), (float4)(0.0f), (float4)(0.0f), (float4)(0.0f)};

    // Each turn fetches a slice and multiplies the one before.
    for (int start = first, side = 0; start < last + DEPTH; start += DEPTH, side ^= 1) {
        const float4 a_next = start + p.y < last ? fetch(a, a_lines + (start + p.y) * a_layout.z) : (float4)(0.0f);
        const float4 b_next = start + q.y < last ? fetch(b, b_lines + (start + q.y) * b_layout.y) : (float4)(0.0f);
        const int depth = start > first && top + 4 * y < size.x ? last - start + DEPTH : 0;
#pragma unroll
        for (int k = 0; k < DEPTH; k++) {
            if (k % 4 == 0 && k >= depth) break;
            const float4 factors = a_slices[side ^ 1][k][y], row = b_slices[side ^ 1][k][x];
            sums[0] += factors.x * row;
            sums[1] += factors.y * row;
            sums[2] += factors.z * row;
            sums[3] += factors.w * row;
        }
        a_slices[side][p.y][p.x] = a_next;
        b_slices[side][q.y][q.x] = b_next;
        barrier(CLK_LOCAL_MEM_FENCE);
    }

    out_layout.x += get_group_id(1) * out_layout.w;
    // A constant ending has no branches. Each such copy is slow to compile, so only the busiest have one.
#define END_AS(ending) end_16(sums, top + 4 * y, left + x, size, ending, ENDING_OPERANDS)
    if (ending == TANH) END_AS(TANH);
    else if (ending == TANH_BACK) END_AS(TANH_BACK);
    else if (ending == DESCEND) END_AS(DESCEND);
    else if (ending == KEEP) END_AS(KEEP);
    else END_AS(ending);
}

// The same as `product`, for too few rows or columns to fill a tile. Each sum has `lanes` work-items, whose parts are added
// in a fixed order, so a run repeats exactly. If `a` has layers, each column takes its own: that is how shares are added.
__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void thin_product(int4 size, ENDING_PARAMETERS, __global const float *a, int4 a_layout, __global const float *b, int4 b_layout,
                  int lanes) {
    __local float parts[2 * GROUP];
    const int2 at = place(lanes, (size.x > size.y ? a_layout.z : b_layout.y) == 1);
    const uint cells = size.x * size.y, cell = get_group_id(0) * (GROUP / lanes) + at.x;
    const int row = min(cell, cells - 1) / size.y, column = min(cell, cells - 1) % size.y, line = at.x * (lanes + 1);
    const int first = get_group_id(1) * size.w, last = min(first + size.w, size.z);
    const float known = known_at(row, column, ending, ENDING_OPERANDS);
    float sum = 0.0f;
    a_layout.x += column * a_layout.w;
#pragma unroll 8
    for (int k = first + at.y; k < last; k += lanes) sum += AT(a, row, k) * AT(b, k, column);
    parts[line + at.y] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (cell >= cells || at.y > 0) return;
    for (int lane = 1; lane < lanes; lane++) sum += parts[line + lane];
    out_layout.x += get_group_id(1) * out_layout.w;
    end(sum, known, row, column, size.y, ending, ENDING_OPERANDS);
}

// Copies the rows that `picks` names, from `first_pick` on.
__kernel void gather(__global float *out, int4 out_layout, __global const float *from, int4 from_layout,
                     __global const float *picks, int first_pick, int columns) {
    const int column = get_global_id(0), row = get_global_id(1);
    if (column < columns) AT(out, row, column) = AT(from, (int)picks[first_pick + row], column);
}
