#!powershell
# GNU General Public License v3.0+ (see LICENSE)

#AnsibleRequires -CSharpUtil Ansible.Basic
#AnsibleRequires -PowerShell ansible_collections.lifeboat.kube.plugins.module_utils._WindowsAgent
#AnsibleRequires -PowerShell ansible_collections.lifeboat.kube.plugins.module_utils._WindowsHost

$module = New-PrivateModule -Arguments $args -Writes $false
$module.Result.answer = Invoke-Info $module.Params.order
$module.ExitJson()
