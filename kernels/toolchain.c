#include "kernels/toolchain.h"
