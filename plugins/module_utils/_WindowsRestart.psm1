# GNU General Public License v3.0+ (see LICENSE)
# Restarting an RKE2 agent on Windows. Stop-Service and Start-Service wait without limit, so neither is used.

#AnsibleRequires -PowerShell ansible_collections.lifeboat.kube.plugins.module_utils._WindowsAgent
#AnsibleRequires -PowerShell ansible_collections.lifeboat.kube.plugins.module_utils._WindowsHost

Set-StrictMode -Version 2.0
$ErrorActionPreference = 'Stop'

$LongestGrace = 30
$LogLines = 10
$Retry = 'then run the same command again.'

# Seconds on a clock that nobody sets.
function Get-Now {
    [Diagnostics.Stopwatch]::GetTimestamp() / [Diagnostics.Stopwatch]::Frequency
}

function Wait-Briefly {
    Start-Sleep -Milliseconds 250
}

function Get-Status([string]$Name) {
    "$((Get-Service -Name $Name).Status)"
}

# In an order in which they can be stopped.
function Get-Dependent([string]$Name) {
    foreach ($service in (Get-Service -Name $Name).DependentServices) {
        Get-Dependent $service.Name
        $service.Name
    }
}

# Returns the service manager's objection, if any. The state may change at any moment, so the caller asks again.
function Request-Stop([string]$Name) {
    $service = Get-Service -Name $Name
    if ("$($service.Status)" -in 'Running', 'Paused') {
        try { $service.Stop() } catch { $_.Exception.GetBaseException().Message }
    }
}

function Stop-Dependent([string]$Name, [double]$Deadline) {
    while ($true) {
        $objection = Request-Stop $Name
        if (($status = Get-Status $Name) -eq 'Stopped') { return }
        if ((Get-Now) -gt $Deadline) {
            $message = "The service $Name, which depends on rke2, did not stop: it is $status. $objection"
            throw (New-Failure step_failed $message.Trim() "Stop it, $Retry")
        }
        Wait-Briefly
    }
}

# Returns the names of the processes that had to be killed.
function Stop-Agent($Agent, [double]$Grace, [double]$Deadline) {
    $killAt = (Get-Now) + $Grace
    $null = Get-AgentProcess $Agent
    while ($true) {
        # In every round, because the service manager restarts a service that has failed.
        $objection = Request-Stop rke2
        $status = Get-Status rke2
        $processes = @(Get-AgentProcess $Agent)
        if ($status -eq 'Stopped' -and -not $processes) { return }
        if ((Get-Now) -gt $Deadline) {
            $alive = if ($processes) { " Still running: $(($processes | ForEach-Object { $_.Name }) -join ', ')." }
            $message = "rke2 did not stop: the service is $status.$alive $objection"
            throw (New-Failure step_failed $message.Trim() "Reboot this host, $Retry")
        }
        if ((Get-Now) -gt $killAt) {
            foreach ($process in $processes) {
                Stop-Process -Id $process.Id -Force -ErrorAction SilentlyContinue
                $process.Name
            }
        }
        Wait-Briefly
    }
}

function Start-WithDependency([string]$Name, [double]$Deadline) {
    $service = Get-Service -Name $Name
    if ("$($service.Status)" -eq 'Running') { return }
    foreach ($needed in $service.ServicesDependedOn) { Start-WithDependency $needed.Name $Deadline }
    $fix = "Find out why with Start-Service $Name, $Retry"
    $asked = $false
    while (($status = Get-Status $Name) -ne 'Running') {
        if ($status -eq 'Stopped' -and -not $asked) {
            $asked = $true
            try {
                $service.Start()
            }
            catch {
                $cause = $_.Exception.GetBaseException().Message
                if ((Get-Status $Name) -eq 'Stopped') {
                    throw (New-Failure step_failed "The service $Name did not start: $cause" $fix)
                }
            }
        }
        elseif ($status -eq 'Stopped' -or (Get-Now) -gt $Deadline) {
            throw (New-Failure step_failed "The service $Name did not start: it is $status." $fix)
        }
        else {
            Wait-Briefly
        }
    }
}

# Running says nothing: the service reports it at once, and replaces a dead kubelet for ever.
function Wait-Kubelet($Agent, [double]$Steady, [double]$Deadline) {
    $firstSeen = @{}
    while ($true) {
        $status = Get-Status rke2
        foreach ($kubelet in Get-AgentProcess $Agent | Where-Object { $_.Name -eq 'kubelet' }) {
            if (-not $firstSeen.ContainsKey($kubelet.Identity)) { $firstSeen[$kubelet.Identity] = Get-Now }
            if ($status -eq 'Running' -and (Get-Now) - $firstSeen[$kubelet.Identity] -ge $Steady) { return }
        }
        if ((Get-Now) -gt $Deadline) { break }
        Wait-Briefly
    }
    $what = if ($firstSeen.Count) { "No kubelet stayed up for $Steady s ($($firstSeen.Count) started)" } else { 'No kubelet started' }
    throw (New-Failure step_failed "$what, and the rke2 service is $status." "Correct what the logs show, $Retry")
}

function Restart-Agent($Agent, [double]$Timeout, [double]$Steady) {
    $deadline = (Get-Now) + $Timeout
    $share = $Timeout / 3
    $dependents = @(Get-Dependent rke2 | Select-Object -Unique)
    # If rke2 is down, an interrupted run may have stopped the others.
    $wasDown = (Get-Status rke2) -ne 'Running'
    $wanted = @($dependents | Where-Object {
            (Get-Status $_) -ne 'Stopped' -or ($wasDown -and "$((Get-Service -Name $_).StartType)" -eq 'Automatic')
        })
    $helpers = @('rancher-wins', 'csiproxy' | ForEach-Object { Find-Service $_ } |
            Where-Object { "$($_.StartType)" -ne 'Disabled' } | ForEach-Object { $_.Name })

    $failures = @()
    try {
        foreach ($name in $dependents) { Stop-Dependent $name ((Get-Now) + [Math]::Min($share, $deadline - (Get-Now))) }
    }
    catch {
        $failures += $_
    }
    $killed = @()
    if (-not $failures) { $killed = @(Stop-Agent $Agent ([Math]::Min($share, [double]$LongestGrace)) $deadline) }
    # One service that fails is no reason to leave the others down.
    foreach ($name in $helpers + 'rke2' + $wanted) {
        try { Start-WithDependency $name ([Math]::Min((Get-Now) + $share, $deadline)) } catch { $failures += $_ }
    }
    if ($failures) { throw $failures[0] }
    Wait-Kubelet $Agent $Steady ($deadline + $Steady)
    @{ killed = @($killed | Sort-Object -Unique) }
}

function Find-Secret($Agent, [string[]]$Written) {
    $tokens = @(
        foreach ($text in $Written) {
            Find-Key $text '(?:agent-)?token'
            if ($text.Trim() -notmatch '\s') { $text }
        }
        if ($Agent) {
            Find-Setting $Agent 'token' 'token|t'
            Find-Setting $Agent 'token-file' | ForEach-Object { Read-OptionalText $_ }
        }
    )
    # A full token ends in its password, which may be logged alone.
    $tokens | Where-Object { $_ } | ForEach-Object { $_.Trim(); $_.Trim() -replace '^K10\w*::([^:]*:)?' } | Where-Object { $_ }
}

function Hide-Secret([string]$Text, [string[]]$Secrets) {
    foreach ($secret in $Secrets | Where-Object { $_ } | Sort-Object Length -Descending) { $Text = $Text.Replace($secret, '********') }
    $Text -replace 'K10[0-9a-f]{64}::\S+', '********'
}

function Get-LogExcerpt($Agent) {
    'Application log, source rke2:'
    try {
        $entries = @(Get-EventLog -LogName Application -Source rke2 -Newest $LogLines)
        [Array]::Reverse($entries)
        # The source has no message file, so Message only complains about that.
        foreach ($entry in $entries) { "  $($entry.TimeGenerated.ToString('s')) $($entry.ReplacementStrings -join ' ')".TrimEnd() }
    }
    catch {
        '  (no entries could be read)'
    }
    foreach ($folder in $Agent.data_dirs) {
        $path = "$folder\agent\logs\kubelet.log"
        try { $lines = @(Read-LastLine $path $LogLines) } catch { continue }
        "${path}:"
        foreach ($line in $lines) { "  $line" }
    }
}

function Assert-Restartable {
    $service = Find-Service rke2
    if (-not (Test-Administrator)) {
        throw (New-Failure step_failed 'This login may not stop and start services.' 'Connect as an administrator.')
    }
    if (-not $service) {
        throw (New-Failure step_failed 'There is no rke2 service.' "Run rke2.exe agent service --add, $Retry")
    }
    if ("$($service.StartType)" -eq 'Disabled') {
        throw (New-Failure step_failed 'The rke2 service is disabled.' "Run Set-Service rke2 -StartupType Automatic, $Retry")
    }
}

function Invoke-Restart($Order) {
    $write = if ($Order['write']) { $Order['write'] } else { @{} }
    $agent, $secrets = $null, @(Find-Secret $null @($write.Values))
    try {
        Assert-Restartable
        # Read before and after: what runs and what it logged follow the configuration that is about to change.
        $before = Get-Agent $Order['config_file']
        $secrets += @(Find-Secret $before @())
        foreach ($path in $write.Keys) { Write-PrivateFile $path $write[$path] }
        foreach ($path in $Order['remove']) { Remove-File $path }
        $agent = Get-Agent $Order['config_file']
        $agent.data_dirs = @($agent.data_dirs + $before.data_dirs | Select-Object -Unique)
        $secrets += @(Find-Secret $agent @())
        @{ result = Restart-Agent $agent $Order['timeout'] $Order['steady'] }
    }
    catch {
        $failure = ConvertTo-AnswerError $_ step_failed "Correct that on this host, $Retry"
        $lines = @($failure.message; if ($agent) { Get-LogExcerpt $agent })
        # Shortened only afterwards, so that no secret is cut in two.
        $shown = (Hide-Secret ($lines -join "`n") $secrets) -replace '(?m)^(.{400}).+', '$1...'
        @{ error = @{ code = 'step_failed'; message = $shown; fix = $failure.fix } }
    }
}

Export-ModuleMember -Function 'Invoke-Restart'
