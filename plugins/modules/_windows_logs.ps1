#!powershell
# GNU General Public License v3.0+ (see LICENSE)

#AnsibleRequires -CSharpUtil Ansible.Basic
#AnsibleRequires -PowerShell ansible_collections.lifeboat.kube.plugins.module_utils._WindowsHost

Set-StrictMode -Version 2.0
$ErrorActionPreference = 'Stop'

function Read-AgentEvent([string]$Source, [int]$Count, [datetime]$Since) {
    # A source without entries is an error.
    foreach ($entry in @(Get-EventLog -LogName Application -Source $Source -Newest $Count -ErrorAction SilentlyContinue)) {
        $time = $entry.TimeGenerated.ToUniversalTime()
        if ($time -lt $Since) { break }
        # The source has no message file, so Message only complains about that.
        "$($time.ToString('s'))Z $($entry.ReplacementStrings -join ' ')"
    }
}

function Read-KubeletLog([string]$Path, [int]$Count, [datetime]$Since) {
    if ([IO.File]::GetLastWriteTimeUtc((Resolve-ServicePath $Path)) -lt $Since) { return }
    $lines = @(Read-LastLine $Path $Count)
    [Array]::Reverse($lines)
    $lines
}

# Its lines come newest first.
function Read-AgentLog([string]$Source, [scriptblock]$Reader) {
    try {
        @{ source = $Source; lines = [string[]]@(& $Reader); problem = $null }
    }
    catch {
        @{ source = $Source; lines = @(); problem = $_.Exception.Message }
    }
}

$module = New-PrivateModule -Arguments $args -Writes $false
$order = $module.Params.order
$since = [DateTime]::UtcNow.AddHours(-$order['hours'])
$units = @{}
$logs = @(
    foreach ($service in 'rke2', 'rancher-wins' | ForEach-Object { Find-Service $_ }) {
        $runs = "$($service.Status)" -eq 'Running'
        $units[$service.Name] = @{ active = $runs; ready = $runs; enabled = "$($service.StartType)" -ne 'Disabled'; fenced = $false }
        Read-AgentLog $service.Name { Read-AgentEvent $service.Name $order['events'] $since }
    }
    if ($order['kubelet_log']) {
        Read-AgentLog 'kubelet.log' { Read-KubeletLog $order['kubelet_log'] $order['events'] $since }
    }
)
$module.Result.answer = @{ now = [DateTimeOffset]::UtcNow.ToUnixTimeSeconds(); units = $units; logs = $logs }
$module.ExitJson()
