import pytest

from qexp.errors import UserError
from qexp.evaluation.verdict import verdict
from qexp.reports import published
from qexp.reports.blocks import ReportTable
from qexp.reports.sections import (
    anomaly,
    circuits,
    controls,
    coverage,
    leakage,
    learning,
    noise,
    paper,
    ranks,
    results,
    robustness,
    series,
    sweeps,
)
from qexp.reports.study import Study


def read(module, records, planned=None, metric=None):
    """A section's findings as one text, and its tables by title, each row a dict."""
    section = module.section(Study.of(records, planned or {}, metric=metric))
    tables = {
        block.title: [
            {": ".join(filter(None, head)): value for head, value in zip(block.heads, row, strict=True)}
            for row in block.rows
        ]
        for block in section.blocks
        if isinstance(block, ReportTable)
    }
    return " ".join(sentence for finding in section.findings for sentence in finding.sentences), tables


def test_findings_say_who_beats_whom(record):
    scores = {"qnn": 0.95, "qcnn": 0.94, "qsvm": 0.34, "svm": 0.8}
    said, _ = read(results, [record(model, f1) for model, f1 in scores.items()])
    assert said.startswith("Faults are detected")
    assert "qnn is best, with F1 0.95 [0.90, 1.00]. It cannot be told apart from qcnn, and beats" in said
    assert "has F1 0.333. Models that beat that score: qnn, qcnn and svm." in said
    assert "The best quantum model, qnn, beats the best classical model, svm: F1 0.950 against 0.800" in said
    assert "that beat svm: qnn and qcnn. Quantum models that fall behind svm: qsvm." in said


def test_the_report_of_one_run_says_what_the_run_said(record):
    run = record("qnn", 0.6, references={"boosting": 0.97})
    told = " ".join(verdict(run.summary))
    assert read(results, [run])[0] == told.replace("the model", "qnn").replace("The model", "qnn")


def test_variants_are_named(record):
    scores = {"1": 0.5, "2": 0.5, "4": 0.9, "8": 0.9}
    said, _ = read(results, [record("qnn", auc=auc, params={"model.layers": n}) for n, auc in scores.items()])
    assert "Not clearly above chance: qnn (L=1) and qnn (L=2)." in said


def test_no_model_is_called_the_best_above_a_higher_reference(record):
    runs = [record("qnn", 0.6, references={"boosting": 0.97}), record("svm", 0.85)]
    said, tables = read(results, runs)
    assert "boosting on all inputs is best, with F1 0.97 [0.92, 1.00]. It beats all the others." in said
    assert "qnn falls behind the best classical reference, gradient boosting" in said
    row = tables["cwru, cv: tests of F1"][0]
    assert len({value for name, value in row.items() if name.endswith("Holm p") and "best" in name}) == 1


def test_the_reader_can_choose_the_metric(record):
    runs = [record("qnn", 0.95, auc=0.75), record("svm", 0.8, auc=0.9)]
    assert "qnn beats the best classical model, svm: F1" in read(results, runs)[0]
    assert (
        "qnn falls behind the best classical model, svm: ROC AUC" in read(results, runs, metric="roc_auc")[0]
    )
    assert "is best, with false alarms 0.05" in read(results, runs, metric="false_alarm_rate")[0]
    with pytest.raises(UserError, match="roc_auc"):
        read(results, runs, metric="roc")


def test_a_learning_curve_has_intervals_a_baseline_and_one_verdict(record):
    sizes = {"10": 0.5, "null": 0.9, "40": 0.8}
    runs = [record(f1=f1, params={"protocol.train_rows": rows}) for rows, f1 in sizes.items()]
    study = Study.of(runs, {})
    (panel,) = learning.section(study).blocks[0].draw.args[0]
    (line,) = panel.lines
    assert (line.x, line.y, line.low) == (
        [10, 40, 80],
        pytest.approx([0.5, 0.8, 0.9]),
        pytest.approx([0.45, 0.75, 0.85]),
    )
    assert panel.baseline.y == pytest.approx([0.5, 0.7, 0.7])
    assert "clearly higher for qsvm_rqnn_v1 from 40 to 80 rows" in read(learning, runs)[0]
    assert len(results.section(study).findings) == 1


def test_timesteps_by_layers_make_a_heat_map_unless_they_move_together(record):
    def maps(pairs):
        runs = [
            record(f1=t / 20 + n / 10, params={"model.timesteps": f"{t}", "model.layers": f"{n}"})
            for t, n in pairs
        ]
        blocks = sweeps.section(Study.of(runs, {})).blocks
        return [one for block in blocks if "and model.layers" in block.title for one in block.draw.args[0]]

    (drawn,) = maps([(2, 1), (2, 2), (10, 1)])
    assert (drawn.x, drawn.y) == (["2", "10"], ["1", "2"])
    assert {place: round(score.mean, 2) for place, score in drawn.scores.items()} == {
        ("2", "1"): 0.2,
        ("2", "2"): 0.3,
        ("10", "1"): 0.6,
    }
    assert not maps([(1, 1), (2, 2)])


@pytest.mark.parametrize(("auc", "chance"), [(0.51, True), (0.8, False)])
def test_chance_is_judged_by_roc_auc_too(record, auc, chance):
    said, _ = read(results, [record(model, 0.33, auc=auc) for model in ("qnn", "svm")])
    assert said.startswith("Nothing is detected") == chance


def test_a_high_score_on_few_rows_is_not_called_chance(record):
    run = record(f1=[0, 1, 0, 1, 0], auc=0.8)
    for card in run.summary.model, run.summary.references["logistic"]:
        card.metrics["roc_auc"].low = 0.4
    assert "too little data" in read(results, [run])[0]


def test_a_run_that_is_barely_above_chance_is_neither_confirmed_nor_denied_among_several(record):
    runs = [record(model, 0.33, auc=auc) for model, auc in {"qnn": 0.6, "svm": 0.5, "qsvm": 0.5}.items()]
    for card in [run.summary.references["logistic"] for run in runs]:
        card.metrics["roc_auc"].mean = 0.5
    runs[0].summary.model.metrics["roc_auc"].low = 0.505
    assert "Judged alone, qnn would be above chance" in read(results, runs)[0]


def test_leaking_scores_make_no_finding_where_sound_ones_exist(record):
    said, _ = read(results, [record(f1=0.33, auc=0.5), record(f1=0.99, params={"protocol": "paper"})])
    assert said.startswith("Nothing is detected")
    assert "0.99" not in said


def test_a_supervised_model_is_no_rival_to_an_anomaly_model(record):
    said, _ = read(results, [record("pqae1", 0.85, task="anomaly"), record("nn", 0.97)])
    assert "pqae1 beats the best classical reference, the Mahalanobis distance" in said
    assert "ROC AUC 0.850 against 0.700" in said


def test_a_missing_cell_has_a_row_among_the_scores_of_its_own_data(record):
    runs = [record("qnn"), record("svm"), record("qnn", params={"dataset": "spid"})]
    _, tables = read(results, runs, {"model": ["qnn", "svm"], "dataset": ["cwru", "spid"]})
    for data, absent in (("cwru", []), ("spid", ["svm"])):
        assert [row["Model"] for row in tables[f"{data}, cv: scores"] if not row["Seeds"]] == absent


def test_unlabelled_data_claims_no_detection(unlabelled):
    said, tables = read(results, [unlabelled])
    assert "detection is not measured" in said
    assert list(tables["cwru, cv: scores"][0]) == ["Model", "Encoding", "Seeds", "False alarms"]


@pytest.fixture
def both_protocols(record):
    scores = {("cv", "none"): 0.7, ("cv", "qsmote"): 0.75, ("paper", "none"): 0.72, ("paper", "qsmote"): 0.9}
    return [record(f1=f1, params={"protocol": p, "resampling": r}) for (p, r), f1 in scores.items()]


def test_published_values_stand_beside_both_of_ours(both_protocols):
    _, tables = read(paper, both_protocols)
    (row,) = tables["cwru after QSMOTE"]
    sources = ("Published (leaking)", "Ours: paper (leaking)", "Ours: cv")
    assert [row[f"{source}: F1"] for source in sources] == pytest.approx([0.9183, 0.9, 0.75])
    (gains,) = tables["cwru: gains from QSMOTE, and efficiency"]
    table_viii = [0.1183, 0.1449, 0.1449, 0.0765, 0.3061]
    assert list(gains.values())[1:6] == pytest.approx(table_viii, abs=1e-4)
    assert list(gains.values())[-5:] == pytest.approx([0.05, 0.05, 0.05, 0.75 / 12, 0.25])


def test_another_circuit_or_a_users_data_gets_no_published_value(record):
    runs = [
        record(params={"model.timesteps": "2"}),
        record(params={"dataset": "table", "dataset.path": "cwru"}),
    ]
    assert read(paper, runs)[1] == {}


def test_only_a_model_of_the_paper_stands_beside_it(record):
    tables = read(paper, [record("qnn", params={"resampling": "qsmote"}), record("svm")])[1]
    assert [row["Model"] for rows in tables.values() for row in rows] == ["qnn"]


def test_series_stand_beside_minirocket_with_the_design_sets_apart(record):
    runs = [
        record(f1=own, params={"dataset": "ucr", "dataset.name": name}, references={"minirocket": 0.85})
        for name, own in {"GunPoint": 0.9, "Trace": 0.7}.items()
    ]
    said, tables = read(series, runs)
    assert said == "qsvm_rqnn_v1: 0.800. MiniRocket with ridge: 0.850."
    assert [row["qsvm_rqnn_v1"] for row in tables["Test accuracy on the UCR sets"][-2:]] == pytest.approx(
        [0.9, 0.7]
    )


def test_circuits_are_counted_not_copied(record):
    (row,) = read(circuits, [record("qnn")])[1]["Size of each circuit"]
    assert (row["Ours: Entanglers"], row["Published in Table VII: Entanglers"]) == (24, 6)


def test_inflation_is_stated_for_each_resampler(both_protocols):
    said, _ = read(leakage, both_protocols)
    assert (
        said.index("qsmote") < said.index("cwru +0.150") < said.index("no resampling") < said.index("+0.020")
    )


def test_ranks_use_data_sets_as_blocks_and_name_what_is_left_out(record):
    runs = [
        record(model, [float(row["f1"])] * 5, params={"dataset": data, "resampling": resampling})
        for (data, model, resampling), row in published.COMPARISON.items()
        if resampling == "qsmote"
    ]
    runs.append(record("svm"))
    said, tables = read(ranks, runs)
    assert "12.303, p 0.1382" in said
    for row in tables["The paper's nine models by F1 after QSMOTE"]:
        assert row["Ours: cv: Mean rank"] == pytest.approx(row["Published (leaking): Mean rank"])
    assert "missing cells: svm" in ranks.section(Study.of(runs, {})).blocks[0].note


def test_the_ablation_has_the_papers_row_and_shows_gaps(record):
    runs = [
        record(f1=f1, params={"resampling": "qsmote", "model.timesteps": steps, "model.layers": "2"})
        for steps, f1 in (("1", 0.6), ("4", 0.9))
    ]
    said, tables = read(sweeps, runs, {"model.timesteps": ["1", "2", "4"]})
    theirs, ours = tables["F1 by model.timesteps, beside the paper"]
    assert list(theirs.values())[4:] == [0.9677, 0.9663, 0.9670]  # the paper has T=8 too
    assert ours["model.timesteps: 2"] == "missing"
    assert "clearly higher for qsvm_rqnn_v1 at T=4 against 1 on cwru: +0.300" in said


def test_the_published_line_runs_from_left_to_right(record):
    runs = [record("qsvm_rqnn_v2", params={"resampling": "qsmote", "model.layers": n}) for n in "123"]
    (panel,) = sweeps.section(Study.of(runs, {})).blocks[0].draw.args[0]
    assert (panel.lines[0].x, panel.lines[0].y) == ([0, 1, 2], [0.8842, 0.9053, 0.7143])


def test_only_the_readout_figure_carries_the_note_on_phase_channels(record):
    curve = {("bit_flip", 0.0): 0.9, ("bit_flip", 0.1): 0.88, ("bit_flip", 0.2): 0.6}
    runs = [record(noise=curve, params={"noise.placement": where}) for where in ("readout", "gate")]
    study = Study.of(runs, {})
    for block in noise.section(study).blocks:
        assert ("phase channels do nothing" in block.note) == ("read-out" in block.title)
    (panel,) = noise.section(study).blocks[0].draw.args[0]
    assert panel.lines[0].low == pytest.approx([0.85, 0.83, 0.55])
    assert panel.baseline.y == pytest.approx([0.7, 0.7])
    assert "at bit_flip 0.2 (0.90 to 0.60)" in read(noise, runs)[0]
    assert len(study.clean) == 1


def test_the_gain_from_training_under_noise_is_paired(record):
    runs = [
        record(noise={("depolarizing", 0.0): 0.9, ("depolarizing", 0.1): f1}, params={"training.noise": how})
        for how, f1 in (("none", 0.5), ("threshold", 0.8), ("weights", 0.8))
    ]
    _, tables = read(robustness, runs)
    (gain,) = tables["Trained under noise, against fitted clean"]
    assert gain["Verdict"] == "higher"
    assert gain["Change"].low < gain["Change"].mean == pytest.approx(0.3)
    assert tables["Trained under noise, against threshold chosen under noise"][0]["Verdict"] == "undecided"


def test_settings_that_the_environment_gave_are_shown_as_their_references(record):
    curve, variable = {("bit_flip", 0.0): 0.9, ("bit_flip", 0.2): 0.6}, "${oc.env:X}"
    blocks = noise.section(Study.of([record(noise=curve, params={"noise.placement": variable})], {})).blocks
    assert variable in blocks[0].title
    runs = [record(params={"protocol.train_rows": rows}) for rows in ("10", "20", variable)]
    (curve,) = learning.curves(Study.of(runs, {}).clean)
    assert [cell.value("protocol.train_rows") for cell in curve] == [10, 20]


def test_shots_and_devices_stand_beside_the_exact_model(record):
    cases = [("null", "null", 0.9), ("16", "null", 0.5), ("4096", "null", 0.9), ("null", "fake_manila", 0.7)]
    runs = [record(f1=f1, params={"engine.shots": n, "engine.device": device}) for n, device, f1 in cases]
    said, _ = read(robustness, runs)
    assert "With 16 shots: F1 is clearly lower" in said
    assert "With 4096 shots: F1 moves by +0.000" in said
    assert "On fake_manila: F1 is clearly lower" in said


def test_mitigation_is_judged_at_the_same_total_shots(record):
    cases = [("48", "null", 0.5), ("192", "null", 0.6), ("16", "[1, 3, 5]", 0.3), ("64", "[1, 3, 5]", 0.9)]
    runs = [record(f1=f1, params={"engine.shots": n, "engine.zne": zne}) for n, zne, f1 in cases]
    (panel,) = robustness.section(Study.of(runs, {})).blocks[0].draw.args[0]
    drawn = {line.series: (line.x, line.y) for line in panel.lines}
    assert drawn["no mitigation"] == ([48, 192], pytest.approx([0.5, 0.6]))
    assert drawn["extrapolation"] == ([48, 192], pytest.approx([0.3, 0.9]))
    rows = read(robustness, runs)[1]["Mitigation against none, with the same total shots"]
    assert sorted(row["Change"].mean for row in rows) == pytest.approx([-0.2, 0.3])


@pytest.mark.parametrize(("shuffled", "words"), [(0.5, "chance, as it must be"), (0.8, "points to leakage")])
def test_each_control_is_explained(record, shuffled, words):
    scores = {"none": 0.9, "no_entanglement": 0.9, "untrained": 0.6, "shuffled_labels": shuffled}
    runs = [record(f1=f1, params={"control": control}) for control, f1 in scores.items()]
    runs += [record(f1=0.7, params={"resampling": method}) for method in ("qsmote", "smote")]
    said, _ = read(controls, runs)
    assert "do not establish that entanglement helps" in said
    assert "training the weights helps qsvm_rqnn_v1" in said
    assert "QSMOTE against class weights alone: F1 is clearly lower" in said
    assert "QSMOTE against SMOTE: F1 moves by +0.000" in said
    assert words in said


def test_autoencoders_stand_beside_untrained_selves_random_flags_and_the_paper(record):
    runs = [
        record(model, auc, task="anomaly", references={"untrained": 0.6}, params={"dataset": "kepler_570"})
        for model, auc in (("pqae1", 0.6), ("bqae2", 0.9))
    ]
    said, tables = read(anomaly, runs)
    assert "Training raises ROC AUC for bqae2. Training adds nothing measurable for pqae1." in said
    rows = {
        (row["Model"], row["Percentile"]): row for row in tables["kepler_570, cv: scores at each threshold"]
    }
    assert rows["bqae2", 70]["Published recall"] == 0.8
    assert rows["pqae1", 95]["Recall"].mean == pytest.approx(0.475)
    # Of 100 rows with 20 faults, 30 random flags hit 6.
    guess = rows["random flagging", 70]
    assert [guess[name] for name in ("Accuracy", "Precision", "F1")] == pytest.approx([0.62, 6 / 30, 12 / 50])


def test_gaps_failures_and_mixed_code_are_told(record):
    broken = record(params={"dataset": "spid"}).model_copy(update={"summary": None, "error": "No images."})
    runs = [record(), record("qnn", code="other"), broken]
    said, tables = read(coverage, runs, {"model": ["qsvm_rqnn_v1", "qnn"], "dataset": ["cwru", "spid"]})
    for part in ("2 of 4 planned cells", "nothing for dataset=spid", "No images.", "2 different versions"):
        assert part in said
    assert [row["State"] for row in tables["Missing cells"]] == ["failed", "not run"]
    assert read(coverage, [record()], {"model": ["qsvm_rqnn_v1"]})[0] == ""
