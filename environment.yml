name: pwcore
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.15
  - pip
  # From pip, since conda's builds for a new Python come later.
  - pip:
      # The versions behind the notebooks' stored outputs.
      - numpy==2.5.*
      - scipy==1.18.*
      - scikit-learn==1.10.*
      - jupyter-book>=1.0.4,<2
      - matplotlib
      - seaborn
      - nbval
      - pytest
      # The tests try other libraries' learners and tables.
      - lightgbm
      - polars
      - xgboost-cpu>=3.4; sys_platform != "darwin"
      - xgboost>=3.4; sys_platform == "darwin"
      - --editable .[book,dask]
