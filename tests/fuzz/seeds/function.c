static double square(double zebra) { return zebra * zebra; }

double op(double left, double right) {
  if (isnan(right))
    return left;
  return left > 'a' ? sqrt(square(left) + square(right)) : (long)right % 7 << 1u;
}
