#!powershell
# GNU General Public License v3.0+ (see LICENSE)

#AnsibleRequires -CSharpUtil Ansible.Basic
#AnsibleRequires -PowerShell ansible_collections.lifeboat.kube.plugins.module_utils._WindowsRestart
#AnsibleRequires -PowerShell ansible_collections.lifeboat.kube.plugins.module_utils._WindowsHost

$module = New-PrivateModule -Arguments $args -Writes $true
$module.Result.answer = Invoke-Restart $module.Params.order
$module.Result.changed = -not $module.Result.answer.ContainsKey('error')
$module.ExitJson()
