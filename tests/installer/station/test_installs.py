import pytest

from talkbooth.installer.station import installs


@pytest.mark.skipif(installs.sys.platform != "linux", reason="reads a freedesktop.org entry")
def test_the_menu_entry_keeps_an_awkward_path_as_one_argument(lab):
    station = lab.install(lab.pack(), lab.root / 'a "50%" $HOME')
    entry = installs.add_to_menu((station, lab.unpacked.kit)).read_text()
    assert "Name=Talkbooth (North)\n" in entry
    assert f'"station" "{lab.root}/a \\\\"50%%\\\\" \\\\$HOME"\n' in entry
