#pragma once

// Folds 1, 2, ..., count into `start`.
__device__ int fold(int (*combine)(int, int), int start, int count);
