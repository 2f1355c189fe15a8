"""s3_info as Ansible runs it, on the oldest Python."""

import json

import yaml
from ansible_collections.lifeboat.kube.plugins.modules import s3_info

from tests.lab import tools
from tests.support.runbooks import Operator
from tests.unit.s3.servers import codes


def test_the_module(secure, proxy, folder, tmp_path):
    secure.client().put_object(Bucket=secure.bucket, Key=f"{folder}/none-of-it.db", Body=b"data")
    keys, proxy.login = secure.temporary_keys(), b"me:hunter2"
    tasks = {
        "written": secure.settings(prefix=folder, proxy=proxy.url.replace("//", "//me:hunter2@"), **keys),
        # Ansible would blank the no_log value "none" in the object's name.
        "checked": secure.settings(prefix=folder, proxy="none", access_key=None, secret_key=None),
        "no_bucket": {"endpoint_url": secure.endpoint.replace("//", "//me:hunter2@")},
    }
    play = {"hosts": "all", "gather_facts": False, "connection": "local"}
    play["tasks"] = [
        {
            "lifeboat.kube.s3_info": {**{k: v for k, v in options.items() if v}, "write_test": True},
            "register": name,
            "check_mode": name == "checked",
        }
        for name, options in tasks.items()
    ]
    content = f"{{{{ [{', '.join(tasks)}] | to_json }}}}"
    play["tasks"].append({"copy": {"content": content, "dest": str(tmp_path / "results")}})
    play["vars"] = {"ansible_python_interpreter": str(tools.require(tools.oldest_python)), "ansible_pipelining": True}
    (tmp_path / "play.yml").write_text(json.dumps([play]))
    environment = {"AWS_ACCESS_KEY_ID": secure.access_key, "AWS_SECRET_ACCESS_KEY": secure.secret_key}
    operator = Operator("localhost,", tmp_path, environment)
    run = operator.type(["ansible-playbook", "-i", "localhost,", "-vvv", "play.yml"])
    assert run.code == 0, run.output
    assert [each for each in (*keys.values(), *environment.values(), "hunter2") if each in run.output] == []

    written, checked, no_bucket = results = json.loads((tmp_path / "results").read_text())
    assert [(each["usable"], each["write_tested"]) for each in results] == [(True, True), (True, False), (False, False)]
    assert [each["name"] for each in written["objects"] + checked["objects"]] == ["none-of-it.db"] * 2
    assert codes(no_bucket) == ["s3_bucket_empty"]
    documented = yaml.safe_load(s3_info.RETURN)
    assert set(written) - {"changed", "failed", "warnings"} == set(documented)
    assert set(written["connection"]) == set(documented["connection"]["contains"])
