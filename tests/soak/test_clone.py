"""From a clone by URL to both kinds of installation, which must work once the clone is gone."""

import shutil

from installed import call, install_package, public_folder, try_out
from product import ROOT


def test_a_clone_installs_and_is_then_not_needed() -> None:
    with public_folder() as folder:
        clone = folder / "clone"
        call("git", "clone", ROOT.as_uri(), clone)
        assert "PASS fault-recovery" in call("./dev", "demo", cwd=clone)
        call("./dev", "package", cwd=clone)
        call("cmake", "--install", "build", "--prefix", folder / "prefix", cwd=clone)
        (package,) = clone.glob("build/*.deb")
        packaged = install_package(package, folder / "root")
        shutil.rmtree(clone)
        try_out(folder / "prefix")
        try_out(packaged)
