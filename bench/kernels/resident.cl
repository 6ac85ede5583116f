// Training that stays on the device: a product of any shape, fused with what is done to each of its sums.

#define TILE 64
#define DEPTH 16

// In the order of `Ending` in resident.rs.
enum { TANH, TANH_ERROR, TANH_BACK, SIGMOID, SIGMOID_ERROR, SIGMOID_BACK, DESCEND, RPROP };

// A matrix is a buffer and an int4: its first cell, the step to the next row, and the step to the next column.
#define AT(matrix, row, column) matrix[matrix##_layout.x + (row) * matrix##_layout.y + (column) * matrix##_layout.z]

#define ENDING_PARAMETERS \
    int ending, __global float *out, int4 out_layout, __global const float *other, int4 other_layout, \
    __global const float *biases, __global float *extra, float4 constants
#define ENDING_ARGUMENTS ending, out, out_layout, other, other_layout, biases, extra, constants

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

static void end(float sum, int row, int column, int columns, ENDING_PARAMETERS) {
    const int cell = row * columns + column;
    if (ending == DESCEND) {
        AT(out, row, column) -= constants.x * sum;
    } else if (ending == RPROP) {
        AT(out, row, column) += rprop_change(extra + 3 * cell, sum, constants);
    } else if (ending == TANH_BACK || ending == SIGMOID_BACK) {
        const float y = AT(other, row, column);
        AT(out, row, column) = sum * (ending == TANH_BACK ? 1.0f - y * y : y * (1.0f - y));
    } else {
        const float y = ending <= TANH_ERROR ? tanh(sum) : 1.0f / (1.0f + exp(-sum - biases[column]));
        if (ending == TANH || ending == SIGMOID) {
            AT(out, row, column) = y;
        } else {
            const float error = y - AT(other, row, column);
            AT(out, row, column) = error * (ending == TANH_ERROR ? 1.0f - y * y : y * (1.0f - y));
            extra[cell] = error * error;
        }
    }
}

// Neighbouring work-items fetch neighbouring words, whichever way the matrix lies.
static int2 place_in_slice(int number, bool is_deep) {
    return is_deep ? (int2)(number / DEPTH, number % DEPTH) : (int2)(number % TILE, number / TILE);
}

// `size` is the rows, the columns, the inner length, and how much of that one group takes. Where that is not all of it,
// the groups leave their shares in `shares` for `add_shares`.
__kernel __attribute__((reqd_work_group_size(256, 1, 1)))
void product(int4 size, __global float *shares, ENDING_PARAMETERS,
             __global const float *a, int4 a_layout, __global const float *b, int4 b_layout) {
    __local float4 a_slice[DEPTH][TILE / 4 + 1], b_slice[DEPTH][TILE / 4 + 1];
    const int item = get_local_id(0), x = item % 16, y = item / 16, across = (size.y + TILE - 1) / TILE;
    const int top = get_group_id(0) / across * TILE, left = get_group_id(0) % across * TILE;
    const int first = get_group_id(1) * size.w, last = min(first + size.w, size.z);
    float4 sums[4] = {(float4)(0.0f), (float4)(0.0f), (float4)(0.0f), (float4)(0.0f)};
    float a_next[4], b_next[4];

    // Each turn fetches a slice and multiplies the one before.
    for (int start = first; start < last + DEPTH; start += DEPTH) {
#pragma unroll
        for (int i = 0; i < 4; i++) {
            const int2 p = place_in_slice(item + 256 * i, a_layout.z == 1), q = place_in_slice(item + 256 * i, b_layout.z != 1);
            a_next[i] = top + p.x < size.x && start + p.y < last ? AT(a, top + p.x, start + p.y) : 0.0f;
            b_next[i] = left + q.x < size.y && start + q.y < last ? AT(b, start + q.y, left + q.x) : 0.0f;
        }
        if (start > first) {
#pragma unroll
            for (int k = 0; k < DEPTH; k++) {
                const float4 factors = a_slice[k][y], row = b_slice[k][x];
                sums[0] += factors.x * row;
                sums[1] += factors.y * row;
                sums[2] += factors.z * row;
                sums[3] += factors.w * row;
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
        for (int i = 0; i < 4; i++) {
            const int2 p = place_in_slice(item + 256 * i, a_layout.z == 1), q = place_in_slice(item + 256 * i, b_layout.z != 1);
            ((__local float *)a_slice[p.y])[p.x] = a_next[i];
            ((__local float *)b_slice[q.y])[q.x] = b_next[i];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }

    // The sums pass through local memory, so that neighbouring work-items write neighbouring words.
#pragma unroll
    for (int r = 0; r < 4; r++) {
        a_slice[y][x] = sums[r];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int i = 0; i < 4; i++) {
            const int line = item / TILE + 4 * i, row = top + 4 * line + r, column = left + item % TILE;
            const float sum = ((__local float *)a_slice[line])[item % TILE];
            if (row >= size.x || column >= size.y) continue;
            if (size.w < size.z) shares[(get_group_id(1) * size.x + row) * size.y + column] = sum;
            else end(sum, row, column, size.y, ENDING_ARGUMENTS);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}

// Shares are added in a fixed order, so a run repeats exactly.
__kernel void add_shares(int4 size, __global const float *shares, ENDING_PARAMETERS) {
    const int cell = get_global_id(0), cells = size.x * size.y;
    if (cell >= cells) return;
    float sum = 0.0f;
#pragma unroll 8
    for (int share = 0; share < (size.z + size.w - 1) / size.w; share++) sum += shares[share * cells + cell];
    end(sum, cell / size.y, cell % size.y, size.y, ENDING_ARGUMENTS);
}

// Copies the rows that `picks` names, from `first_pick` on.
__kernel void gather(__global float *out, int4 out_layout, __global const float *from, int4 from_layout,
                     __global const float *picks, int first_pick, int columns) {
    const int column = get_global_id(0), row = get_global_id(1);
    if (column < columns) AT(out, row, column) = AT(from, (int)picks[first_pick + row], column);
}
