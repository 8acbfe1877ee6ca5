# The experiments behind the manual's tables of mAP. Append this to a dataset's config.yaml.
experiments:
  seeds:
    sweep: {train.seed: [0, 1, 2]}
  single: {model.members: 1}
  plain: {model.members: 1, model.graph: false}
  small-paper: # give it train.steps to match the time of `single`
    recipe: paper
    model: {width: 96, encoder_layers: 2, decoder_layers: 2, queries: 100}
    train.lr: 0.0005
  int8:
    features.precision: int8
    sweep: {train.seed: [0, 1, 2]}
  continuous:
    features: {precision: int8, continuous: true}
    sweep: {train.seed: [0, 1, 2]}
  fast:
    features.mode: fast
    sweep: {train.seed: [0, 1, 2]}
  accurate:
    features.mode: accurate
    sweep: {train.seed: [0, 1, 2]}
