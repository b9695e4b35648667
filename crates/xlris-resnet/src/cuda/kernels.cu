// All of a step but its matrix products. Maps are (samples · positions) × channels, row by row.
//
// Each sum runs in an order that the shapes fix, so a training repeats to the bit.
// The other constants in capitals come from the Rust side.

#define KERNEL extern "C" __global__ void __launch_bounds__(COLUMNS * LANES)
#define WARP 32
typedef unsigned Count;
typedef const unsigned *__restrict__ Table;
typedef const float *__restrict__ In;
typedef float *__restrict__ Out;

// ---- Kernels with a thread for each of `count` values.

__device__ Count own_value() { return blockIdx.x * blockDim.x + threadIdx.x; }

struct Place {
    Count sample, position, channel;
};

__device__ Place place_of(Count value, Count positions, Count channels) {
    Count row = value / channels;
    return {row / positions, row % positions, value % channels};
}

// y(slot) = x(sources[slot]), where a slot is one tap of one output.
KERNEL gather(Count count, Count channels, Count inputs, Count slots, Table sources, In x, Out y) {
    Count i = own_value();
    if (i >= count) return;
    Place at = place_of(i, slots, channels);
    Count input = sources[at.position];
    y[i] = input == PADDING ? 0.0f : x[(at.sample * inputs + input) * channels + at.channel];
}

// dx(input) = Σ dy(slot), over the slots that read it: readers[starts[input] .. starts[input + 1]].
KERNEL gather_gradient(Count count, Count channels, Count inputs, Count slots, Table starts,
                       Table readers, In dy, Out dx, Count adds) {
    Count i = own_value();
    if (i >= count) return;
    Place at = place_of(i, inputs, channels);
    float sum = adds ? dx[i] : 0.0f;
    for (Count k = starts[at.position]; k < starts[at.position + 1]; k++) {
        sum += dy[(at.sample * slots + readers[k]) * channels + at.channel];
    }
    dx[i] = sum;
}

// y(output) = max x(input), and the first slot that reached it.
KERNEL max_pool(Count count, Count channels, Count inputs, Count outputs, Count taps, Table sources,
                In x, Out y, Count *winners) {
    Count i = own_value();
    if (i >= count) return;
    Place at = place_of(i, outputs, channels);
    Count winner = PADDING;
    float highest = 0.0f;
    for (Count slot = at.position * taps; slot < (at.position + 1) * taps; slot++) {
        if (sources[slot] == PADDING) continue;
        float value = x[(at.sample * inputs + sources[slot]) * channels + at.channel];
        if (winner == PADDING || value > highest) {
            winner = slot;
            highest = value;
        }
    }
    y[i] = highest;
    winners[i] = winner;
}

// An input takes the gradient of each maximum that it gave.
KERNEL max_pool_gradient(Count count, Count channels, Count inputs, Count outputs, Count taps,
                         Table starts, Table readers, Table winners, In dy, Out dx) {
    Count i = own_value();
    if (i >= count) return;
    Place at = place_of(i, inputs, channels);
    float sum = 0.0f;
    for (Count k = starts[at.position]; k < starts[at.position + 1]; k++) {
        Count output = (at.sample * outputs + readers[k] / taps) * channels + at.channel;
        if (winners[output] == readers[k]) sum += dy[output];
    }
    dx[i] = sum;
}

// y = Σ x(position) / positions
KERNEL average(Count count, Count channels, Count positions, In x, Out y) {
    Count i = own_value();
    if (i >= count) return;
    Place at = place_of(i, 1, channels);
    float sum = 0.0f;
    for (Count position = 0; position < positions; position++) {
        sum += x[(at.sample * positions + position) * channels + at.channel];
    }
    y[i] = sum / positions;
}

// dx(position) = dy / positions
KERNEL average_gradient(Count count, Count channels, Count positions, In dy, Out dx) {
    Count i = own_value();
    if (i >= count) return;
    Place at = place_of(i, positions, channels);
    dx[i] = dy[at.sample * channels + at.channel] / positions;
}

KERNEL multiply(Count count, In factors, In x, Out y) {
    Count i = own_value();
    if (i < count) y[i] = factors[i] * x[i];
}

KERNEL add_bias(Count count, Count channels, In bias, Out y) {
    Count i = own_value();
    if (i < count) y[i] += bias[i % channels];
}

// m ← β₁·m + (1 − β₁)·g,  v ← β₂·v + (1 − β₂)·g²,  w ← w − rate · m / (√v · root_correction + ε)
KERNEL adam(Count count, In step, In g, Out m, Out v, Out w) {
    Count i = own_value();
    if (i >= count) return;
    float beta1 = step[0], rate = step[1], root_correction = step[2];
    m[i] = beta1 * m[i] + (1.0f - beta1) * g[i];
    v[i] = BETA2 * v[i] + (1.0f - BETA2) * g[i] * g[i];
    w[i] -= rate * m[i] / (sqrtf(v[i]) * root_correction + ADAM_EPSILON);
}

// ---- Kernels that sum. A block has COLUMNS sums, with LANES threads for each. Where the grid has
// several slices, they share the rows, and a kernel before has left each slice's sums in `parts`.

__device__ Count own_column() { return blockIdx.x * COLUMNS + threadIdx.x; }
__device__ Count first_row() { return blockIdx.y * LANES + threadIdx.y; }
__device__ Count row_step() { return gridDim.y * LANES; }

// Joins the values of those threads of a warp that have the same column.
template <class Join> __device__ float2 across_warp(float2 own, Join join) {
    for (Count distance = COLUMNS; distance < WARP; distance *= 2) {
        own.x = join(own.x, __shfl_xor_sync(~0u, own.x, distance));
        own.y = join(own.y, __shfl_xor_sync(~0u, own.y, distance));
    }
    return own;
}

// Gives each of a column's threads the join of their values. All threads of a block must call it.
template <class Join> __device__ float2 across_lanes(float2 own, Join join) {
    const Count lanes_a_warp = WARP / COLUMNS, warps = LANES / lanes_a_warp;
    __shared__ float2 of_warps[warps][COLUMNS];
    Count lane = threadIdx.y % lanes_a_warp;
    own = across_warp(own, join);
    __syncthreads();
    if (lane == 0) of_warps[threadIdx.y / lanes_a_warp][threadIdx.x] = own;
    __syncthreads();
    own = of_warps[lane][threadIdx.x];
#pragma unroll
    for (Count warp = lanes_a_warp; warp < warps; warp += lanes_a_warp) {
        float2 other = of_warps[warp + lane][threadIdx.x];
        own = {join(own.x, other.x), join(own.y, other.y)};
    }
    return across_warp(own, join);
}

// Σ terms(row), over every `step`th row from each lane's `first`.
template <class Terms>
__device__ float2 sum_rows(Count first, Count step, Count rows, Count columns, Terms terms) {
    float2 sum = {0.0f, 0.0f};
    if (own_column() < columns) {
        for (Count row = first; row < rows; row += step) {
            float2 term = terms(row);
            sum.x += term.x;
            sum.y += term.y;
        }
    }
    return across_lanes(sum, [](float a, float b) { return a + b; });
}

template <class Terms>
__device__ void sum_slice(Count rows, Count columns, float2 *parts, Terms terms) {
    float2 sum = sum_rows(first_row(), row_step(), rows, columns, terms);
    if (own_column() < columns && threadIdx.y == 0) {
        parts[blockIdx.y * columns + own_column()] = sum;
    }
}

template <class Terms>
__device__ float2 sum_column(Count rows, Count columns, const float2 *parts, Terms terms) {
    if (gridDim.y == 1) return sum_rows(threadIdx.y, LANES, rows, columns, terms);
    auto part = [=](Count slice) { return parts[slice * columns + own_column()]; };
    return sum_rows(threadIdx.y, LANES, gridDim.y, columns, part);
}

// (d, d²) with d = x − x(first row). Without that shift, a large mean would swamp the variance.
struct Moments {
    Count channels;
    In x;
    __device__ float2 operator()(Count row) const {
        float d = x[row * channels + own_column()] - x[own_column()];
        return {d, d * d};
    }
};

KERNEL norm_parts(Count rows, Count channels, float2 *parts, In x) {
    sum_slice(rows, channels, parts, Moments{channels, x});
}

// y = relu(γ · (x − μ) / √(σ² + ε) + β + shortcut), with `affine` of γ over β.
// With `of_batch`, μ and σ² are the batch's. They then move the `running` ones,
// and (μ, 1 / √(σ² + ε)) is kept for the gradient.
KERNEL normalise(Count rows, Count channels, const float2 *parts, In x, In affine, Out running,
                 float2 *of_batch, In shortcut, Count has_relu, Out y) {
    Count c = own_column();
    float2 sums = {0.0f, 0.0f};
    if (of_batch) sums = sum_column(rows, channels, parts, Moments{channels, x});
    if (c >= channels) return;
    float shift = sums.x / rows;
    float mean = of_batch ? x[c] + shift : running[c];
    float variance = of_batch ? fmaxf(sums.y / rows - shift * shift, 0.0f) : running[channels + c];
    float scale = rsqrtf(variance + NORM_EPSILON);
    if (of_batch && first_row() == 0) {
        of_batch[c] = {mean, scale};
        float unbiased = variance * rows / max(rows - 1, 1u);
        running[c] += NORM_MOMENTUM * (mean - running[c]);
        running[channels + c] += NORM_MOMENTUM * (unbiased - running[channels + c]);
    }
    for (Count row = first_row(); row < rows; row += row_step()) {
        Count i = row * channels + c;
        float value = affine[c] * scale * (x[i] - mean) + affine[channels + c];
        if (shortcut) value += shortcut[i];
        y[i] = has_relu && value < 0.0f ? 0.0f : value;
    }
}

// (g, x̂), with g the gradient before the ReLU whose output is `gate`, and x̂ = (x − μ) / √(σ² + ε).
struct NormTerms {
    Count channels;
    In x;
    const float2 *__restrict__ of_batch;
    In gate;
    In dy;
    __device__ float2 factors(Count row) const {
        Count i = row * channels + own_column();
        float2 statistics = of_batch[own_column()];
        float g = dy[i];
        return {gate && gate[i] <= 0.0f ? 0.0f : g, (x[i] - statistics.x) * statistics.y};
    }
    __device__ float2 operator()(Count row) const {
        float2 own = factors(row);
        return {own.x, own.x * own.y};
    }
};

KERNEL norm_gradient_parts(Count rows, Count channels, float2 *parts, In x, const float2 *of_batch,
                           In gate, In dy) {
    sum_slice(rows, channels, parts, NormTerms{channels, x, of_batch, gate, dy});
}

// dβ = Σ g,  dγ = Σ g·x̂,  dx = γ / √(σ² + ε) · (g − (dβ + x̂·dγ) / rows),  dshortcut = g
KERNEL norm_gradient(Count rows, Count channels, const float2 *parts, In x, const float2 *of_batch,
                     In gate, In dy, In affine, Out daffine, Out dshortcut, Out dx) {
    Count c = own_column();
    NormTerms terms{channels, x, of_batch, gate, dy};
    float2 sums = sum_column(rows, channels, parts, terms);
    if (c >= channels) return;
    if (first_row() == 0) {
        daffine[c] = sums.y;
        daffine[channels + c] = sums.x;
    }
    float scale = affine[c] * of_batch[c].y, share = 1.0f / rows;
    for (Count row = first_row(); row < rows; row += row_step()) {
        float2 own = terms.factors(row);
        if (dshortcut) dshortcut[row * channels + c] = own.x;
        if (dx) dx[row * channels + c] = scale * (own.x - (sums.x + own.y * sums.y) * share);
    }
}

// dbias = Σ dy(row), in one slice.
KERNEL bias_gradient(Count rows, Count channels, In dy, Out dbias) {
    Count c = own_column();
    auto term = [=](Count row) { return float2{dy[row * channels + c], 0.0f}; };
    float2 sum = sum_rows(threadIdx.y, LANES, rows, channels, term);
    if (c < channels && threadIdx.y == 0) dbias[c] = sum.x;
}

// loss += −Σ p · ln softmax(z),  dz = (softmax(z) · Σ p − p) / samples. Here a column is a sample.
KERNEL cross_entropy(Count classes, Count samples, In logits, In shares, Out losses, Out dlogits) {
    Count sample = own_column();
    Count first = min(sample, samples - 1) * classes;
    In z = logits + first;
    In p = shares + first;
    float highest = z[0];
    for (Count k = threadIdx.y; k < classes; k += LANES) highest = fmaxf(highest, z[k]);
    highest = across_lanes({highest, 0.0f}, [](float a, float b) { return fmaxf(a, b); }).x;
    auto weight = [=](Count k) { return float2{expf(z[k] - highest), 0.0f}; };
    float total = sum_rows(threadIdx.y, LANES, classes, samples, weight).x;
    auto term = [=](Count k) { return float2{p[k] * (highest - z[k] + logf(total)), p[k]}; };
    float2 sums = sum_rows(threadIdx.y, LANES, classes, samples, term);
    if (sample >= samples) return;
    if (threadIdx.y == 0) losses[sample] += sums.x;
    for (Count k = threadIdx.y; k < classes; k += LANES) {
        dlogits[first + k] = (weight(k).x * sums.y / total - p[k]) / samples;
    }
}
