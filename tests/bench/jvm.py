"""libjvm and its debug file, the largest real input. They are unpacked, not installed."""
from harness import ROOT, sh


def unpacked_jvm():
    folder = ROOT / "build/jvm"
    if not list(folder.glob("usr/lib/debug/.build-id/*")):
        folder.mkdir(parents=True, exist_ok=True)
        sh("apt-get", "download", "openjdk-17-jre-headless", "openjdk-17-dbg", cwd=folder)
        for package in folder.glob("*.deb"):
            sh("dpkg-deb", "-x", package, folder)
            package.unlink()
    return next(folder.glob("usr/lib/jvm/*/lib/server/libjvm.so")), folder / "usr/lib/debug"
