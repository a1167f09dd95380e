// Twelve more benchmark kernels, in other styles. src/extra has their sizes, group shapes and inputs.

kernel void blur(global float *out, global const float *image, global const float *weights,
                 int height, int width) {
  int col = get_global_id(0), row = get_global_id(1);
  float sum = 0.0f;
  for (int dy = -2; dy <= 2; dy++) {
    for (int dx = -2; dx <= 2; dx++) {
      int y = clamp(row + dy, 0, height - 1);
      int x = clamp(col + dx, 0, width - 1);
      float weight = weights[(dy + 2) * 5 + dx + 2];
      sum += weight * image[y * width + x];
    }
  }
  out[row * width + col] = sum;
}

kernel void grey(global uchar *out, global const uchar *rgb, uint n) {
  uint i = get_global_id(0);
  if (i < n) {
    uint r = rgb[3 * i], g = rgb[3 * i + 1], b = rgb[3 * i + 2];
    out[i] = (77 * r + 150 * g + 29 * b + 128) >> 8;
  }
}

kernel void scan(global float *sums, global const float *x, uint n) {
  local float part[256];
  uint i = get_global_id(0), me = get_local_id(0);
  part[me] = i < n ? x[i] : 0.0f;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint offset = 1; offset < 256; offset *= 2) {
    float before = me >= offset ? part[me - offset] : 0.0f;
    barrier(CLK_LOCAL_MEM_FENCE);
    part[me] += before;
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  if (i < n) sums[i] = part[me];
}

kernel void bitonic(global uint *sorted, global const uint *keys) {
  local uint part[256];
  uint me = get_local_id(0);
  part[me] = keys[get_global_id(0)];
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint run = 2; run <= 256; run *= 2) {
    for (uint gap = run / 2; gap > 0; gap /= 2) {
      uint other = me ^ gap;
      if (other > me) {
        uint a = part[me], b = part[other];
        if ((a > b) == ((me & run) == 0)) part[me] = b, part[other] = a;
      }
      barrier(CLK_LOCAL_MEM_FENCE);
    }
  }
  sorted[get_global_id(0)] = part[me];
}

kernel void matvec(global float *y, global const float *a, global const float *x, uint rows, uint cols) {
  uint row = get_global_id(0);
  if (row < rows) {
    float sum = 0.0f;
    for (uint col = 0; col < cols; col++) sum += a[row * cols + col] * x[col];
    y[row] = sum;
  }
}

// OpenCL C has no atomic addition of floats.
void add_atomically(volatile global float *total, float x) {
  uint old;
  do old = as_uint(*total);
  while (atomic_cmpxchg((volatile global uint *)total, old, as_uint(as_float(old) + x)) != old);
}

kernel void dot_product(global float *total, global const float *x, global const float *y, uint n) {
  local float part[256];
  uint me = get_local_id(0);
  float sum = 0.0f;
  for (uint i = get_global_id(0); i < n; i += get_global_size(0)) sum += x[i] * y[i];
  part[me] = sum;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint step = get_local_size(0) / 2; step > 0; step >>= 1) {
    if (me < step) part[me] += part[me + step];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  if (me == 0) add_atomically(total, part[0]);
}

kernel void kmeans(global uint *labels, global const float *points, global const float *centres,
                   uint n, uint k, uint dims) {
  uint i = get_global_id(0);
  if (i >= n) return;
  uint nearest = 0;
  float least = INFINITY;
  for (uint centre = 0; centre < k; centre++) {
    float distance = 0.0f;
    for (uint d = 0; d < dims; d++) {
      float delta = points[i * dims + d] - centres[centre * dims + d];
      distance += delta * delta;
    }
    if (distance < least) least = distance, nearest = centre;
  }
  labels[i] = nearest;
}

// One group of 128 for each row.
kernel void layer_norm(global float *y, global const float *x, global const float *gain,
                       global const float *bias, uint cols) {
  local float sums[128], squares[128];
  uint me = get_local_id(0);
  global const float *row = x + get_group_id(0) * cols;
  float sum = 0.0f, square = 0.0f;
  for (uint j = me; j < cols; j += get_local_size(0)) sum += row[j], square += row[j] * row[j];
  sums[me] = sum;
  squares[me] = square;
  for (uint step = 64; step > 0; step >>= 1) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (me < step) sums[me] += sums[me + step], squares[me] += squares[me + step];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  float mean = sums[0] / cols;
  float scale = 1.0f / sqrt(squares[0] / cols - mean * mean + 1e-5f);
  for (uint j = me; j < cols; j += get_local_size(0))
    y[get_group_id(0) * cols + j] = (row[j] - mean) * scale * gain[j] + bias[j];
}

kernel void life(global uchar *next, global const uchar *now, uint width, uint height) {
  uint i = get_global_id(0);
  if (i >= width * height) return;
  uint row = i / width, col = i % width, alive = 0;
  for (uint dy = 0; dy < 3; dy++) {
    for (uint dx = 0; dx < 3; dx++) {
      uint y = (row + height + dy - 1) % height;
      uint x = (col + width + dx - 1) % width;
      alive += now[y * width + x];
    }
  }
  next[i] = alive == 3 || (alive == 4 && now[i] == 1);
}

kernel void heat(global float *next, global const float *now, int nx, int ny, int nz) {
  int i = get_global_id(0);
  if (i >= nx * ny * nz) return;
  int x = i % nx, y = i / nx % ny, z = i / (nx * ny);
  float t = now[i];
  if (x > 0 && x < nx - 1 && y > 0 && y < ny - 1 && z > 0 && z < nz - 1) {
    float along_x = now[i - 1] + now[i + 1];
    float along_y = now[i - nx] + now[i + nx];
    float along_z = now[i - nx * ny] + now[i + nx * ny];
    t += 0.1f * (along_x + along_y + along_z - 6.0f * t);
  }
  next[i] = t;
}

uint die(uint *state) {
  *state = *state * 747796405u + 2891336453u;
  uint word = ((*state >> ((*state >> 28) + 4)) ^ *state) * 277803737u;
  return ((word >> 22) ^ word) % 6 + 1;
}

kernel void craps(global uint *wins, uint games) {
  uint state = get_global_id(0), won = 0;
  for (uint game = 0; game < games; game++) {
    uint point = die(&state) + die(&state);
    if (point == 7 || point == 11) {
      won++;
    } else if (point > 3 && point < 12) {
      while (true) {
        uint roll = die(&state) + die(&state);
        if (roll == point) {
          won++;
          break;
        }
        if (roll == 7) break;
      }
    }
  }
  wins[get_global_id(0)] = won;
}

kernel void matmul_blocked(global float *c, global const float *a, global const float *b, uint n) {
  uint col = 4 * get_global_id(0), row = 4 * get_global_id(1);
  float sums[4][4] = {{0.0f}};
  for (uint k = 0; k < n; k++) {
    float across[4];
    for (uint x = 0; x < 4; x++) across[x] = b[k * n + col + x];
    for (uint y = 0; y < 4; y++) {
      float down = a[(row + y) * n + k];
      for (uint x = 0; x < 4; x++) sums[y][x] += down * across[x];
    }
  }
  for (uint y = 0; y < 4; y++)
    for (uint x = 0; x < 4; x++) c[(row + y) * n + col + x] = sums[y][x];
}
