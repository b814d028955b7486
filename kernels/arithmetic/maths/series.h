/* Polynomials and constants. scripts/fit-series writes this file, and says what each polynomial stands for. */
#ifndef GPUPRIM_KERNELS_ARITHMETIC_MATHS_SERIES_H
#define GPUPRIM_KERNELS_ARITHMETIC_MATHS_SERIES_H

/* clang-format off */
#define THEN_f32(coefficient) y = C_LIBRARY(fmaf)(y, x, coefficient);
#define THEN_f64(coefficient) y = C_LIBRARY(fma)(y, x, coefficient);

#define LN2_f32 (0x1.62e43p-1F)
#define LN2_LOW_f32 (-0x1.05c61p-29F)
#define LN2_f64 (0x1.62e42fefa39efp-1)
#define LN2_LOW_f64 (0x1.abc9e3b39803fp-56)
#define LOG2_E_f32 (0x1.715476p0F)
#define LOG2_E_LOW_f32 (0x1.4ae0cp-26F)
#define LOG2_E_f64 (0x1.71547652b82fep0)
#define LOG2_E_LOW_f64 (0x1.777d0ffda0d24p-56)
#define LOG10_E_f32 (0x1.bcb7b2p-2F)
#define LOG10_E_LOW_f32 (-0x1.5b235ep-27F)
#define LOG10_E_f64 (0x1.bcb7b1526e50ep-2)
#define LOG10_E_LOW_f64 (0x1.95355baaafad3p-57)
#define QUARTER_TURN_f32 (0x1.921fb6p0F)
#define QUARTER_TURN_LOW_f32 (-0x1.777a5cp-25F)
#define QUARTER_TURN_LOWEST_f32 (-0x1.ee59dap-50F)
#define QUARTER_TURN_f64 (0x1.921fb54442d18p0)
#define QUARTER_TURN_LOW_f64 (0x1.1a62633145c07p-54)
#define QUARTER_TURN_LOWEST_f64 (-0x1.f1976b7ed8fbcp-110)
#define PER_QUARTER_TURN_f32 (0x1.45f306p-1F)
#define PER_QUARTER_TURN_f64 (0x1.45f306dc9c883p-1)
#define TWO_THIRDS_f32 (0x1.555556p-1F)
#define TWO_THIRDS_LOW_f32 (-0x1.555556p-26F)
#define TWO_THIRDS_f64 (0x1.5555555555555p-1)
#define TWO_THIRDS_LOW_f64 (0x1.5555555555555p-55)
#define LOG_ROOT_TURN_f32 (0x1.d67f1cp-1F)
#define LOG_ROOT_TURN_LOW_f32 (0x1.0c97d6p-26F)
#define LOG_ROOT_TURN_f64 (0x1.d67f1c864beb5p-1)
#define LOG_ROOT_TURN_LOW_f64 (-0x1.65b5a1b7ff5dfp-55)
#define LN2_WORDS 12786308645202655659ULL, 14547668686819489455ULL, 4680158270178506285ULL
#define PER_QUARTER_TURN_WORDS 0, \
  11743562013128004905ULL, 18169587780923219392ULL, 15808362127397457985ULL, 18325537948574664033ULL, \
  13196794004601950944ULL, 452944820249399836ULL, 18311050168422213438ULL, 16754012890938950788ULL, \
  16833452818741296705ULL, 4148332274289687028ULL, 11278244420634880059ULL, 2303758334597371919ULL, \
  17235013589178936607ULL, 7869616827067468215ULL, 5712322887342352941ULL, 8441921394348257659ULL, \
  4397547296490951402ULL, 7780917995555872008ULL, 6197850593633725355ULL

ARITHMETIC f32 exp_series_f32(f32 x) { /* within 2^-28 */
  f32 y = 0x1.a2da0ep-13F;
  THEN_f32(0x1.6d3078p-10F) THEN_f32(0x1.110fc2p-7F) THEN_f32(0x1.5555p-5F) THEN_f32(0x1.555556p-3F)
  THEN_f32(0x1p-1F)
  return y;
}

ARITHMETIC f64 exp_series_f64(f64 x) { /* within 2^-59 */
  f64 y = 0x1.1f88b5da0d20cp-29;
  THEN_f64(0x1.af4ef0ef5a951p-26) THEN_f64(0x1.27e4ceda068e1p-22) THEN_f64(0x1.71de019c070bbp-19)
  THEN_f64(0x1.a01a01abd7522p-16) THEN_f64(0x1.a01a01ac2286ap-13) THEN_f64(0x1.6c16c16c1564ap-10)
  THEN_f64(0x1.111111111004bp-7) THEN_f64(0x1.5555555555557p-5) THEN_f64(0x1.5555555555557p-3)
  THEN_f64(0x1p-1)
  return y;
}

ARITHMETIC f32 exp2_series_f32(f32 x) { /* within 2^-26 */
  f32 y = 0x1.4427a6p-13F;
  THEN_f32(0x1.5ef5d6p-10F) THEN_f32(0x1.3b2a46p-7F) THEN_f32(0x1.c6af9cp-5F) THEN_f32(0x1.ebfbep-3F)
  THEN_f32(0x1.62e43p-1F)
  return y;
}

ARITHMETIC f64 exp2_series_f64(f64 x) { /* within 2^-55 */
  f64 y = 0x1.bdcadfb03b0e6p-36;
  THEN_f64(0x1.ec567b6cb596ap-32) THEN_f64(0x1.e4d41a996367bp-28) THEN_f64(0x1.b52342a95f8fep-24)
  THEN_f64(0x1.62c020e12aba5p-20) THEN_f64(0x1.ffcbfd423d14p-17) THEN_f64(0x1.430912f8c39b5p-13)
  THEN_f64(0x1.5d87fe7875795p-10) THEN_f64(0x1.3b2ab6fba4d45p-7) THEN_f64(0x1.c6b08d704a1dp-5)
  THEN_f64(0x1.ebfbdff82c58fp-3) THEN_f64(0x1.62e42fefa39efp-1)
  return y;
}

ARITHMETIC f32 log_series_f32(f32 x) { /* within 2^-27 */
  f32 y = 0x1.224232p-4F;
  THEN_f32(-0x1.e0cb68p-4F) THEN_f32(0x1.e218ecp-4F) THEN_f32(-0x1.fb6decp-4F) THEN_f32(0x1.2380c4p-3F)
  THEN_f32(-0x1.55637p-3F) THEN_f32(0x1.99a14p-3F) THEN_f32(-0x1.ffffe4p-3F) THEN_f32(0x1.55554ep-2F)
  THEN_f32(-0x1p-1F)
  return y;
}

ARITHMETIC f64 log_series_f64(f64 x) { /* within 2^-59 */
  f64 y = 0x1.8237b7ac2a438p-6;
  THEN_f64(-0x1.c2734e9562eb7p-5) THEN_f64(0x1.eba682aa7bd3ep-5) THEN_f64(-0x1.a46f267fcfad6p-5)
  THEN_f64(0x1.9c672b1b3cfb6p-5) THEN_f64(-0x1.c21399ed6a575p-5) THEN_f64(0x1.e391aee848345p-5)
  THEN_f64(-0x1.005778d76e6fp-4) THEN_f64(0x1.110718040e69cp-4) THEN_f64(-0x1.248bfd859af8fp-4)
  THEN_f64(0x1.3b13df15aed15p-4) THEN_f64(-0x1.555599b8d5418p-4) THEN_f64(0x1.745d1814e232cp-4)
  THEN_f64(-0x1.999997df55f44p-4) THEN_f64(0x1.c71c71b9d04f7p-4) THEN_f64(-0x1.000000032907fp-3)
  THEN_f64(0x1.24924924aeba3p-3) THEN_f64(-0x1.555555554f9cep-3) THEN_f64(0x1.99999999996b3p-3)
  THEN_f64(-0x1.000000000001dp-2) THEN_f64(0x1.5555555555556p-2) THEN_f64(-0x1p-1)
  return y;
}

ARITHMETIC f32 precise_log_series_f32(f32 x) { /* within 2^-22 */
  f32 y = 0x1.d81564p-3F;
  THEN_f32(0x1.2479f6p-2F) THEN_f32(0x1.9999a4p-2F)
  return y;
}

ARITHMETIC f64 precise_log_series_f64(f64 x) { /* within 2^-55 */
  f64 y = 0x1.da9a9061daebbp-4;
  THEN_f64(0x1.e01a813de0bacp-4) THEN_f64(0x1.11154bd7c19aep-3) THEN_f64(0x1.3b13a9e564d1cp-3)
  THEN_f64(0x1.745d173ca3a19p-3) THEN_f64(0x1.c71c71c74cc42p-3) THEN_f64(0x1.24924924922fdp-2)
  THEN_f64(0x1.999999999999ap-2)
  return y;
}

ARITHMETIC f32 inverse_cbrt_series_f32(f32 x) { /* within 2^-17 */
  f32 y = -0x1.c272d2p-4F;
  THEN_f32(0x1.6bf5dp-1F) THEN_f32(-0x1.eb5752p0F) THEN_f32(0x1.68321p1F) THEN_f32(-0x1.3f9d84p1F)
  THEN_f32(0x1.002d64p1F)
  return y;
}

ARITHMETIC f64 inverse_cbrt_series_f64(f64 x) { /* within 2^-17 */
  f64 y = -0x1.c275649b0e383p-4;
  THEN_f64(0x1.6bf798901590fp-1) THEN_f64(-0x1.eb5943c3f9551p0) THEN_f64(0x1.68331a4f0c7e5p1)
  THEN_f64(-0x1.3f9e0fa555f47p1) THEN_f64(0x1.002d80b0aabf9p1)
  return y;
}

ARITHMETIC f32 sin_series_f32(f32 x) { /* within 2^-27 */
  f32 y = 0x1.861156p-19F;
  THEN_f32(-0x1.a07f52p-13F) THEN_f32(0x1.111196p-7F) THEN_f32(-0x1.555556p-3F)
  return y;
}

ARITHMETIC f64 sin_series_f64(f64 x) { /* within 2^-56 */
  f64 y = -0x1.915102b77880ep-41;
  THEN_f64(0x1.60ec93e04be86p-33) THEN_f64(-0x1.ae6400807ee46p-26) THEN_f64(0x1.71de3a1506722p-19)
  THEN_f64(-0x1.a01a019feae22p-13) THEN_f64(0x1.1111111111024p-7) THEN_f64(-0x1.5555555555555p-3)
  return y;
}

ARITHMETIC f32 cos_series_f32(f32 x) { /* within 2^-28 */
  f32 y = 0x1.9bb2f4p-16F;
  THEN_f32(-0x1.6c127ep-10F) THEN_f32(0x1.555554p-5F)
  return y;
}

ARITHMETIC f64 cos_series_f64(f64 x) { /* within 2^-58 */
  f64 y = -0x1.90635daf78ca9p-37;
  THEN_f64(0x1.1eeb41b36bf16p-29) THEN_f64(-0x1.27e4f9ee3fa0dp-22) THEN_f64(0x1.a01a019f29432p-16)
  THEN_f64(-0x1.6c16c16c16895p-10) THEN_f64(0x1.5555555555555p-5)
  return y;
}

ARITHMETIC f32 asin_series_f32(f32 x) { /* within 2^-26 */
  f32 y = 0x1.1ac0e4p-5F;
  THEN_f32(0x1.0fec3ap-6F) THEN_f32(0x1.ffbd92p-6F) THEN_f32(0x1.6d3e74p-5F) THEN_f32(0x1.3334cep-4F)
  THEN_f32(0x1.555554p-3F)
  return y;
}

ARITHMETIC f64 asin_series_f64(f64 x) { /* within 2^-55 */
  f64 y = 0x1.dc181d8828f9ap-6;
  THEN_f64(-0x1.f58c582b00214p-7) THEN_f64(0x1.2205421542aa8p-6) THEN_f64(0x1.5e2915af78bd3p-8)
  THEN_f64(0x1.532a914e7bda1p-7) THEN_f64(0x1.7801021f4444p-7) THEN_f64(0x1.c9d30ac3e1c8cp-7)
  THEN_f64(0x1.1c4d112cece24p-6) THEN_f64(0x1.6e8bb37521b14p-6) THEN_f64(0x1.f1c71c11dee9fp-6)
  THEN_f64(0x1.6db6db6e48603p-5) THEN_f64(0x1.3333333332da2p-4) THEN_f64(0x1.5555555555556p-3)
  return y;
}

ARITHMETIC f32 atan_series_f32(f32 x) { /* within 2^-25 */
  f32 y = -0x1.449a16p-9F;
  THEN_f32(0x1.c62ea6p-7F) THEN_f32(-0x1.2a759ap-5F) THEN_f32(0x1.01e514p-4F) THEN_f32(-0x1.636df2p-4F)
  THEN_f32(0x1.c423eep-4F) THEN_f32(-0x1.246f74p-3F) THEN_f32(0x1.99984cp-3F) THEN_f32(-0x1.555554p-2F)
  return y;
}

ARITHMETIC f64 atan_series_f64(f64 x) { /* within 2^-55 */
  f64 y = -0x1.959e99e5d052fp-17;
  THEN_f64(0x1.243ad36952315p-13) THEN_f64(-0x1.8ff38a61d42edp-11) THEN_f64(0x1.5bb4d7ad14518p-9)
  THEN_f64(-0x1.b28c29c65f0d7p-8) THEN_f64(0x1.a4627f0482f8dp-7) THEN_f64(-0x1.4cc40a52ec92fp-6)
  THEN_f64(0x1.c48a48b49a7f5p-6) THEN_f64(-0x1.14b8a75005098p-5) THEN_f64(0x1.3d58552227922p-5)
  THEN_f64(-0x1.60f31796f9d96p-5) THEN_f64(0x1.854bc4fc0aa7ap-5) THEN_f64(-0x1.af00c87163751p-5)
  THEN_f64(0x1.e1dc016818859p-5) THEN_f64(-0x1.1110be031dcc9p-4) THEN_f64(0x1.3b13aaa61eb25p-4)
  THEN_f64(-0x1.745d16eac7943p-4) THEN_f64(0x1.c71c71c400394p-4) THEN_f64(-0x1.249249248aa63p-3)
  THEN_f64(0x1.9999999999889p-3) THEN_f64(-0x1.5555555555555p-2)
  return y;
}

ARITHMETIC f32 tanh_series_f32(f32 x) { /* within 2^-24 */
  f32 y = -0x1.8ff18p-8F;
  THEN_f32(0x1.5813cp-6F) THEN_f32(-0x1.b92674p-5F) THEN_f32(0x1.110e16p-3F) THEN_f32(-0x1.555552p-2F)
  return y;
}

ARITHMETIC f64 tanh_series_f64(f64 x) { /* within 2^-55 */
  f64 y = 0x1.aec8dd01834b2p-18;
  THEN_f64(-0x1.047a13f40faf9p-15) THEN_f64(0x1.83a67ded731cfp-14) THEN_f64(-0x1.f216a782ecdcdp-13)
  THEN_f64(0x1.3522efdb9c6b6p-11) THEN_f64(-0x1.7d9ef943b89efp-10) THEN_f64(0x1.d6d391ed56762p-9)
  THEN_f64(-0x1.226e343bbd1fep-7) THEN_f64(0x1.664f487c5be94p-6) THEN_f64(-0x1.ba1ba1ba07e1bp-5)
  THEN_f64(0x1.1111111111036p-3) THEN_f64(-0x1.5555555555555p-2)
  return y;
}

ARITHMETIC f32 erf_series_f32(f32 x) { /* within 2^-29 */
  f32 y = 0x1.4c5cb4p-14F;
  THEN_f32(-0x1.a5197ap-11F) THEN_f32(0x1.542fecp-8F) THEN_f32(-0x1.b7fec4p-6F) THEN_f32(0x1.ce2d52p-4F)
  THEN_f32(-0x1.81274p-2F) THEN_f32(0x1.06eba8p-3F)
  return y;
}

ARITHMETIC f64 erf_series_f64(f64 x) { /* within 2^-55 */
  f64 y = -0x1.ac1a4196dcdf5p-31;
  THEN_f64(0x1.d73d744d55b9fp-27) THEN_f64(-0x1.5c0bc3130e185p-23) THEN_f64(0x1.b9807f2338877p-20)
  THEN_f64(-0x1.f4ca5bb2856d7p-17) THEN_f64(0x1.f9a2bb4bba0e4p-14) THEN_f64(-0x1.c02db03ff6859p-11)
  THEN_f64(0x1.565bccf908894p-8) THEN_f64(-0x1.b82ce311f7069p-6) THEN_f64(0x1.ce2f21a040b02p-4)
  THEN_f64(-0x1.812746b0379b5p-2) THEN_f64(0x1.06eba8214db68p-3)
  return y;
}

ARITHMETIC f32 erf_tail_series_f32(f32 x) { /* within 2^-25 */
  f32 y = -0x1.2d935p-10F;
  THEN_f32(0x1.27c3b2p-7F) THEN_f32(-0x1.50159cp-5F) THEN_f32(-0x1.afbb72p-1F) THEN_f32(-0x1.51c964p1F)
  THEN_f32(-0x1.d97fcp0F)
  return y;
}

ARITHMETIC f64 erf_tail_series_f64(f64 x) { /* within 2^-54 */
  f64 y = 0x1.321854c3dc4e7p-36;
  THEN_f64(-0x1.8e9fdad09dc34p-32) THEN_f64(0x1.b7885575eeef1p-29) THEN_f64(-0x1.db275d0787437p-27)
  THEN_f64(0x1.0c701df39df31p-27) THEN_f64(0x1.3f4a88d41eaa6p-22) THEN_f64(-0x1.2ed57e60f1febp-19)
  THEN_f64(0x1.489e588fc4a16p-17) THEN_f64(-0x1.c9ca52162ae4ep-16) THEN_f64(0x1.b9eefbadbb3a6p-16)
  THEN_f64(0x1.f1a793369dc81p-13) THEN_f64(-0x1.033f37f218a45p-9) THEN_f64(0x1.48c9d22873e5ap-7)
  THEN_f64(-0x1.5477f091c07c2p-5) THEN_f64(-0x1.afabc11a3108cp-1) THEN_f64(-0x1.51c9b0006c1a9p1)
  THEN_f64(-0x1.d97fbf27aa2a2p0)
  return y;
}

ARITHMETIC f32 erfc_series_f32(f32 x) { /* within 2^-27 */
  f32 y = -0x1.523874p-12F;
  THEN_f32(0x1.edb856p-11F) THEN_f32(0x1.2bb14p-10F) THEN_f32(-0x1.95c56ap-7F) THEN_f32(0x1.30d2d8p-5F)
  THEN_f32(-0x1.18fe48p-4F) THEN_f32(0x1.565ebep-4F) THEN_f32(-0x1.be4f4ap-5F) THEN_f32(-0x1.bae1a8p-6F)
  THEN_f32(0x1.54185cp-7F)
  return y;
}

ARITHMETIC f64 erfc_series_f64(f64 x) { /* within 2^-60 */
  f64 y = -0x1.218e81a5822c8p-29;
  THEN_f64(-0x1.76ca219e691e9p-28) THEN_f64(0x1.2fd7fdfef5b13p-26) THEN_f64(0x1.acb9c42610f2p-25)
  THEN_f64(-0x1.3712cea872eccp-24) THEN_f64(-0x1.4e99d51e5ff97p-22) THEN_f64(0x1.b8e0b0ff117dap-23)
  THEN_f64(0x1.dbf1d711a1d56p-20) THEN_f64(-0x1.17f1f66c31caep-21) THEN_f64(-0x1.5a2073bffa03cp-17)
  THEN_f64(0x1.d1fa96737a616p-19) THEN_f64(0x1.0d18594e0eaddp-14) THEN_f64(-0x1.fc3d7816d1a11p-15)
  THEN_f64(-0x1.9ec9d5665cce9p-12) THEN_f64(0x1.0b1e736293de7p-10) THEN_f64(0x1.34574c5e2b843p-10)
  THEN_f64(-0x1.96f1479aab542p-7) THEN_f64(0x1.30c481634dfa7p-5) THEN_f64(-0x1.18f722932799dp-4)
  THEN_f64(0x1.565f65a1769b3p-4) THEN_f64(-0x1.be503e4cd7f9bp-5) THEN_f64(-0x1.bae1bbb4899a6p-6)
  THEN_f64(0x1.54186654d2773p-7)
  return y;
}

ARITHMETIC f64 stirling_series_f64(f64 x) { /* within 2^-57 */
  f64 y = -0x1.db3c0424679d2p-8;
  THEN_f64(-0x1.a824b5293b1bfp-10) THEN_f64(0x1.b7f838434ea3dp-11) THEN_f64(-0x1.381212489edfap-11)
  THEN_f64(0x1.a01a00e266d9dp-11) THEN_f64(-0x1.6c16c16c0c3d1p-9) THEN_f64(0x1.5555555555555p-4)
  return y;
}

ARITHMETIC f64 lgamma_one_series_f64(f64 x) { /* within 2^-57 */
  f64 y = 0x1.5b53b77b4ff79p-4;
  THEN_f64(-0x1.76330765e65ffp-4) THEN_f64(0x1.99f6826471acep-4) THEN_f64(-0x1.c807f6b6347bap-4)
  THEN_f64(0x1.010b3beba5b14p-3) THEN_f64(-0x1.2703a013359dp-3) THEN_f64(0x1.5b40cb0da8425p-3)
  THEN_f64(-0x1.a8b9c17ba8d85p-3) THEN_f64(0x1.151322ac7dc41p-2) THEN_f64(-0x1.9a4d55beab132p-2)
  THEN_f64(0x1.a51a6625307d3p-1) THEN_f64(-0x1.2788cfc6fb619p-1)
  return y;
}

ARITHMETIC f64 lgamma_two_series_f64(f64 x) { /* within 2^-57 */
  f64 y = -0x1.7854ac25f88dp-15;
  THEN_f64(0x1.a4ef3cf682eebp-14) THEN_f64(-0x1.d404bfba144acp-13) THEN_f64(0x1.0b34c4146b7a9p-11)
  THEN_f64(-0x1.38ac57795f9fbp-10) THEN_f64(0x1.7add6f86d4576p-9) THEN_f64(-0x1.e404fc23d2f25p-8)
  THEN_f64(0x1.51322ac7c4ef1p-6) THEN_f64(-0x1.13e001a557451p-4) THEN_f64(0x1.4a34cc4a60faap-2)
  THEN_f64(0x1.b0ee6072093cep-2)
  return y;
}
/* clang-format on */

#endif
