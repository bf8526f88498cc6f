// Ten kernels, which tell the cost of a load from what a process pays once.
#include <weft/weft.hpp>

int main() {
  namespace wf = weft;
  const wf::Array x = wf::linspace(0, 1, 1000, wf::float32).eval();
  for (const wf::Array& y : {x * 2 + 1, x.exp(), x.tanh() * x, x.sum(), x.argmax(), x.cumsum(),
                             wf::roll(x, 1) - x, (x * x).max(), x.astype(wf::float16)}) {
    y.eval();
  }
}
