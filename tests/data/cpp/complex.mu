// muComplex.h on the device, against std::complex on the host.
#include <muComplex.h>

#include <complex>

#include "check.h"

int main() {
  auto got = on_device<muDoubleComplex>([] __device__(int i) {
    muComplex a = make_muComplex(i, -2), b = make_muFloatComplex(3, i - 7);
    muComplex narrow = muCfmaf(a, muConjf(b), muCsubf(a, b));
    muDoubleComplex huge = make_muDoubleComplex(1e200 * i, 3e200);
    muDoubleComplex ratio = muCdiv(muCmul(muComplexFloatToDouble(narrow), huge), muConj(huge));
    return muCadd(ratio, make_muDoubleComplex(muCabs(huge) / 1e200, 0));
  });
  for (int i = 0; i < 32; ++i) {
    std::complex<double> a(i, -2), b(3, i - 7), c(i, 3);
    std::complex<double> want = (a * conj(b) + a - b) * c / conj(c) + abs(c);
    CHECK(abs(std::complex<double>(muCreal(got[i]), muCimag(got[i])) - want) < 1e-10);
  }
  muComplex half = muCdivf(make_muComplex(1e30f, 0), muComplexDoubleToFloat({0, 2e30}));
  CHECK(muCrealf(half) == 0 && muCimagf(half) == -0.5f && muCabsf(half) == 0.5f);
  muComplex large = muCdivf(make_muComplex(0x3p126f, 0x3p126f), make_muComplex(1, 1));
  CHECK(muCrealf(large) == 0x3p126f && muCimagf(large) == 0);
  return failures;
}
