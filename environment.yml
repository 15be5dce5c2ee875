# conda env create -f environment.yml && conda activate masklab && make run
# Arm GCC comes from the system's package manager; make installs it.
name: masklab
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - numpy<2
  - setuptools<81
  - rust>=1.89
  - maturin
  - make
  - libusb
  - pip
  - pip:
      - -c constraints.txt
      - chipwhisperer
      - lascar
      - jupyterlab
