"""Installing the build at hand. tests/soak/test_clone.py starts from a clone, and removes it."""

from installed import call, install_package, public_folder, try_out
from product import FAST_BINARY

BUILD = FAST_BINARY.parent


def test_installed_in_a_prefix_it_runs_a_stock_scenario() -> None:
    with public_folder() as prefix:
        call("cmake", "--install", BUILD, "--prefix", prefix)
        try_out(prefix)


def test_installed_from_the_package_it_runs_a_stock_scenario() -> None:
    with public_folder() as folder:
        call("cpack", "-B", folder, cwd=BUILD)
        (package,) = folder.glob("paritydrill_*.deb")
        needs = {each.split()[0] for each in call("dpkg-deb", "--field", package, "Depends").split(",")}
        assert {"librdkafka1", "libsqlite3-0", "tzdata"} <= needs
        try_out(install_package(package, folder / "root"))
