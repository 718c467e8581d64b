from sklearn.decomposition import KernelPCA

from qexp.cli.parts.building import build_experiment
from qexp.cli.running.planning import compose_job


def test_a_file_that_names_a_transformer_makes_it_the_reducer(tmp_path):
    (tmp_path / "conf" / "preprocessing").mkdir(parents=True)
    (tmp_path / "conf" / "preprocessing" / "curved.yaml").write_text(
        "_target_: sklearn.decomposition.KernelPCA\nn_components: 8\n"
    )
    candidate = build_experiment(
        compose_job("preprocessing=curved", folders=[tmp_path / "conf"])
    ).model.candidates[0]
    reducer = candidate.preparation.preprocessing.reducer
    assert isinstance(reducer, KernelPCA)
    assert reducer.n_components == 8
