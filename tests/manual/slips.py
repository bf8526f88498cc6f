"""The usual slips do not compile, and the error is short and says what to write.

Usage: slips.py COMPILER [FLAG...]
"""

import subprocess
import sys

MOST_LINES = 25
ADVICE = {
    "x(1) = 2;": "x = x.at(i).set(v)",
    "x[1] = x[0];": "x = x.at(i).set(v)",
    "x(slice(0, 2)) += 1;": "x = x.at(i).add(v)",
    "for (auto row : x) row.eval();": "write scan or vmap",
    "x = compile([](const Array& y, double rate) { return y * rate; })(x, 0.5);": "weft::Operand",
}


def main():
    for slip, advice in ADVICE.items():
        source = f"#include <weft/weft.hpp>\nusing namespace weft;\nvoid f(Array x) {{ {slip} }}\n"
        command = [*sys.argv[1:], "-std=c++20", "-fsyntax-only", "-xc++", "-"]
        outcome = subprocess.run(command, input=source, text=True, capture_output=True, check=False)
        lines = outcome.stderr.splitlines()
        if outcome.returncode == 0 or advice not in outcome.stderr or len(lines) > MOST_LINES:
            sys.exit(f"{slip} gives {len(lines)} lines, and should say {advice}:\n{outcome.stderr}")


if __name__ == "__main__":
    main()
