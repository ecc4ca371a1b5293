import shutil

from rewriting import check_folders


def test_every_type_of_the_fixtures_can_be_written_again(command, fixtures, tmp_path):
    for pattern in "types_*", "links_latest*", "sizes_2_2_0*", "indexes_latest*":
        for path in fixtures.glob(pattern):
            shutil.copy(path, tmp_path)
    counts, faults = check_folders(command, [tmp_path])
    assert faults == []
    assert counts["datasets"] > 350 and counts["attributes"] > 90 and counts["values that libhdf5 compared"] > 450
    assert counts["unreadable"] == 0
