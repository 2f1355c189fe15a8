# GNU General Public License v3.0+ (see LICENSE)
# What an RKE2 agent on Windows consists of: its service, configuration and processes. Nothing here writes.

#AnsibleRequires -PowerShell ansible_collections.lifeboat.kube.plugins.module_utils._WindowsHost

Set-StrictMode -Version 2.0
$ErrorActionPreference = 'Stop'

$DefaultDataDir = "$env:SystemDrive\var\lib\rancher\rke2"

function Get-AgentEnvironment($ServiceKey) {
    $environment = @{}
    $machine = Get-SystemKey 'Control\Session Manager\Environment'
    foreach ($line in @($machine.Keys | ForEach-Object { "$_=$($machine[$_])" }) + @($ServiceKey['Environment'])) {
        if ($line -match '(?s)^(RKE2_[^=]*)=(.*)') { $environment[$Matches[1].ToUpperInvariant()] = $Matches[2] }
    }
    $environment
}

function Find-Flag([string[]]$Argv, [string]$Pattern) {
    for ($index = 1; $index -lt $Argv.Count; $index++) {
        if ($Argv[$index] -cmatch "^--?(?:$Pattern)=(.*)") { $Matches[1] }
        elseif ($Argv[$index] -cmatch "^--?(?:$Pattern)$" -and $index + 1 -lt $Argv.Count) { $Argv[$index + 1] }
    }
}

# Every value that a key has in a YAML or JSON text. The controller parses the text and picks the one that counts.
function Find-Key([string]$Text, [string]$Name) {
    $key = '(?m)(?:^|(?<flow>[{,]\s*))[ \t]*["'']?' + $Name + '\+?["'']?[ \t]*:'
    $gap = '[ \t]*(?:&\S+[ \t]*)?(?:[|>][-+]?)?(?:[ \t]*(?:#.*)?\n[ \t]+)?'
    $value = '(?:"(?<double>(?:\\.|[^"\\])*)"|''(?<single>(?:''''|[^''])*)''|(?<plain>[^\s#].*))'
    $uncommented = $Text -replace '(?m)^[ \t]*#.*\n?'
    foreach ($match in [regex]::Matches($uncommented, "$key(?=$gap$value)")) {
        if ($match.Groups['double'].Success) {
            $quoted = $match.Groups['double'].Value
            try { [regex]::Unescape($quoted).Trim() } catch { $quoted }
        }
        elseif ($match.Groups['single'].Success) {
            $match.Groups['single'].Value.Replace("''", "'").Trim()
        }
        else {
            $end = if ($match.Groups['flow'].Success) { '(\s#|[,}]).*' } else { '\s#.*' }
            ($match.Groups['plain'].Value -replace $end).Trim()
        }
    }
}

function Find-Setting($Agent, [string]$Name, [string]$Flag = $Name) {
    $found = @(
        $Agent.environment['RKE2_' + $Name.Replace('-', '_').ToUpperInvariant()]
        foreach ($pair in $Agent.texts) { Find-Key $pair[1] $Name }
        Find-Flag $Agent.argv $Flag
    )
    $found | Where-Object { $_ } | Select-Object -Unique
}

function Get-ConfigFile([string]$Path) {
    $Path
    $folder = Resolve-ServicePath "$Path.d"
    if ([IO.Directory]::Exists($folder)) {
        [string[]]$names = @([IO.Directory]::GetFiles($folder) | ForEach-Object { [IO.Path]::GetFileName($_) })
        # Sort-Object would follow the culture; RKE2 compares bytes.
        [Array]::Sort($names, [StringComparer]::Ordinal)
        foreach ($name in $names) {
            if ($name -match '\.ya?ml$') { "$Path.d\$name" }
        }
    }
}

function Get-Agent([string]$ConfigFile) {
    $service = Find-Service rke2
    $key = Get-SystemKey 'Services\rke2'
    if ($key['ImagePath'] -and -not $service) {
        throw (New-Failure host_unreadable 'This login may not query the rke2 service.' 'Connect as an administrator.')
    }
    $agent = @{
        service = $service
        argv = @(Split-CommandLine $key['ImagePath'])
        environment = Get-AgentEnvironment $key
        texts = [Collections.Generic.List[object]]::new()
        known = @{}
    }
    $choices = @($ConfigFile; $agent.environment['RKE2_CONFIG_FILE']; Find-Flag $agent.argv 'config|c')
    $agent.config_path = [string]@(@($choices | Where-Object { $_ }) + "$env:SystemDrive\etc\rancher\rke2\config.yaml")[0]
    foreach ($path in Get-ConfigFile $agent.config_path) {
        $text = Read-Text $path
        if ($null -ne $text) { $agent.texts.Add([string[]]@($path, $text)) }
    }
    $agent.data_dirs = @(@(Find-Setting $agent 'data-dir' 'data-dir|d') + $DefaultDataDir | Select-Object -Unique)
    $agent
}

function Test-AgentProgram($Agent, [string]$Name, [string]$Path) {
    if ($Name -eq 'rke2') {
        return $Agent.argv.Count -and $Path -eq (Resolve-ServicePath $Agent.argv[0])
    }
    foreach ($folder in $Agent.data_dirs) {
        # bin is a link into data, and a process may show either.
        foreach ($child in 'bin', 'data') {
            try { $prefix = Resolve-ServicePath "$folder\$child\" } catch { continue }
            if ($Path.StartsWith($prefix, [StringComparison]::OrdinalIgnoreCase)) { return $true }
        }
    }
    $false
}

# rke2 comes first: while it lives, it replaces the others. Pods' shims are not listed, so containers keep running.
function Get-AgentProcess($Agent) {
    $names = 'rke2', 'containerd', 'kubelet', 'kube-proxy', 'calico-node', 'flanneld'
    $processes = Get-Process -Name $names -ErrorAction SilentlyContinue
    foreach ($process in @($processes) | Where-Object { $_ } | Sort-Object { $_.ProcessName -ne 'rke2' }) {
        try { $started, $path = $process.StartTime.ToUniversalTime(), $process.Path } catch { continue }
        $identity = "$($process.Id) $($started.Ticks)"
        # Remembered, because a process that is stuck on its way out no longer tells its path.
        if ($Agent.known[$identity] -or ($path -and (Test-AgentProgram $Agent $process.ProcessName $path))) {
            $Agent.known[$identity] = $true
            [pscustomobject]@{ Name = $process.ProcessName; Id = $process.Id; Started = $started; Identity = $identity }
        }
    }
}

function Read-Certificate([string]$Path) {
    $pattern = '-----BEGIN CERTIFICATE-----[A-Za-z0-9+/=\s]+-----END CERTIFICATE-----'
    $found = @([regex]::Matches([string](Read-OptionalText $Path), $pattern) | ForEach-Object { $_.Value + "`n" })
    if ($found) { -join $found } else { $null }
}

function Get-BootId {
    # The counter is preferred because the boot time moves whenever the clock is set.
    $count = (Get-SystemKey 'Control\Session Manager\Memory Management\PrefetchParameters')['BootId']
    if ($null -ne $count) { return "boot-$count" }
    (Get-CimInstance -ClassName Win32_OperatingSystem -OperationTimeoutSec 30).LastBootUpTime.ToUniversalTime().ToString('s')
}

function Get-Address {
    Get-NetIPAddress -ErrorAction SilentlyContinue | ForEach-Object { $_.IPAddress -replace '%.*' } |
        Where-Object { $_ -notmatch '^(127\.|169\.254\.|::1$|fe[89ab].:)' } | Select-Object -Unique
}

function Get-AgentUnit($Agent, [object[]]$Processes) {
    # The oldest: while one from before a restart lives, that restart has not happened.
    $kubelet = $Processes | Where-Object { $_.Name -eq 'kubelet' } | Sort-Object Started | Select-Object -First 1
    @{
        unit = 'rke2'
        program = $Agent.argv[0]
        argv = [string[]]$Agent.argv
        environment = $Agent.environment
        active = "$($Agent.service.Status)" -ne 'Stopped'
        enabled = "$($Agent.service.StartType)" -eq 'Automatic'
        age = if ($kubelet) { ([DateTime]::UtcNow - $kubelet.Started).TotalSeconds } else { $null }
    }
}

function Get-Evidence($Order) {
    $agent = Get-Agent $Order['config_file']
    # A hashtable would merge two spellings of one path, and the controller looks for either.
    $files = [Collections.Generic.Dictionary[string, object]]::new()
    foreach ($path in @(Find-Setting $agent 'token-file') + @($Order['also_read'])) {
        if ($path) { $files[$path] = Read-OptionalText $path }
    }
    foreach ($folder in $agent.data_dirs) {
        foreach ($path in "$folder/agent/server-ca.crt", "$folder/agent/client-kubelet.crt") {
            $files[$path] = Read-Certificate $path
        }
    }
    $services = foreach ($service in 'rke2', 'rancher-wins', 'csiproxy' | ForEach-Object { Find-Service $_ }) {
        @{
            name = $service.Name
            status = "$($service.Status)"
            start_type = "$($service.StartType)"
            depends_on = @($service.ServicesDependedOn | ForEach-Object { $_.Name })
        }
    }
    $processes = @(Get-AgentProcess $agent)
    $unit = if ($agent.service) { Get-AgentUnit $agent $processes } else { $null }
    @{
        hostname = (Get-SystemKey 'Services\Tcpip\Parameters')['Hostname']
        boot_id = Get-BootId
        addresses = @(Get-Address)
        services = @($services | Where-Object { $_ })
        unit = $unit
        config_path = $agent.config_path
        texts = $agent.texts
        default_data_dir = $DefaultDataDir
        files = $files
        node_password = Read-OptionalText '\etc\rancher\node\password'
        can_control = Test-Administrator
        leftovers = @(if ($unit -and -not $unit.active) { $processes | ForEach-Object { $_.Name } | Sort-Object -Unique })
    }
}

function Invoke-Info($Order) {
    try {
        Get-Evidence $Order
    }
    catch {
        @{ error = ConvertTo-AnswerError $_ host_unreadable 'Connect as an administrator.' }
    }
}

Export-ModuleMember -Function 'Find-Key', 'Find-Setting', 'Get-Agent', 'Get-AgentProcess', 'Invoke-Info'
