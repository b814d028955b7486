#include "tests/packaging/installed.h"

INSTALLED_SUITE(debian);

/* dpkg works on an empty root of the test's own, and the maintainer scripts keep to it. */
#define DPKG                                                                                                           \
  "PATH=$PATH:/usr/sbin:/sbin; dpkg() { fakeroot dpkg --root=\"$PWD/root\" --log=log --force-script-chrootless"        \
  "  --force-depends \"$@\" >&2; }; link=root/etc/systemd/system/sockets.target.wants/gpuprim.socket;"

Test(debian, packages_install_upgrade_and_purge) {
  expect_output("cpack --config \"$BUILD/CPackConfig.cmake\" -B . -D CPACK_DEBIAN_COMPRESSION_TYPE=zstd >&2;"
                "ls *.deb | cut -d_ -f1",
                "gpuprim libgpuprim-dev libgpuprim0");
  expect_output("needs() { dpkg-deb -f $1_*.deb Depends | tr , '\\n' | awk '{ print $1 }'; };"
                "needs libgpuprim0; needs libgpuprim-dev; needs gpuprim | grep -oE '^lib(uv|systemd|sodium|jansson)'",
                "libc6 libgpuprim0 libc6-dev libjansson libsodium libsystemd libuv");

  /* Together they hold what a plain install does, and the environment file. */
  expect_output("for package in *.deb; do dpkg-deb -x $package all; done;"
                "list() { find \"$1\" ! -type d -printf '%P\\n' | sed 's/\\.gz$//' | sort; };"
                "diff <(list \"$PREFIX\") <(list all/usr); list all/etc;"
                "grep -rhoP '^ExecStart=\\K\\S+' all/usr/{lib,share}/systemd | uniq;"
                "PATH=all/usr/bin:$PATH;" START_DAEMON "seq 3 | gpuprim scan",
                "default/gpuprim \"/usr/bin/gpuprimd\" 1 3 6");

  expect_output(DPKG
                "mkdir -p root/var/lib/dpkg; dpkg -i gpuprim_*.deb; grep -o ^gpuprim root/etc/passwd; readlink $link",
                "gpuprim /usr/lib/systemd/system/gpuprim.socket");
  expect_output(DPKG "rm $link; echo MINE=1 > root/etc/default/gpuprim; dpkg -i gpuprim_*.deb;"
                     "test ! -L $link; cat root/etc/default/gpuprim",
                "MINE=1");
  expect_output(DPKG "mkdir -p root/var/cache/gpuprim; dpkg --purge gpuprim; find root -name 'gpuprim*'", "");
}
