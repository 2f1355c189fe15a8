---
# ansible-builder build --file execution-environment.yml --tag registry.example/lifeboat-ee
# The collection brings its own Python and system requirements.
version: 3

images:
  base_image:
    # Any image of the Enterprise Linux 9 family that has dnf.
    name: registry.example/enterprise-linux:9

dependencies:
  python_interpreter:
    package_system: python3.12
    python_path: /usr/bin/python3.12
  ansible_core:
    package_pip: ansible-core>=2.16
  ansible_runner:
    package_pip: ansible-runner
  galaxy: awx/collections/requirements.yml

additional_build_steps:
  append_base:
    # To fetch the collection.
    - RUN $PKGMGR install -y git-core

# rancher_server_rollback needs `helm`, and RKE1 needs your release of `rke`. Put them into bin/, and add:
#   additional_build_files:
#     - { src: bin/*, dest: bin }
# and to the steps above:
#   append_final:
#     - COPY _build/bin/ /usr/local/bin/
