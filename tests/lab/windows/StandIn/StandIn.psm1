# Cmdlets that pwsh lacks on Linux, with a subset of the parameters and properties that 5.1 gives them.

function Send-Request([string]$Verb, [string]$Name) {
    $port = [int][IO.File]::ReadAllText([IO.Path]::GetFullPath('manager.port'))
    $client = [Net.Sockets.TcpClient]::new('127.0.0.1', $port)
    try {
        $client.GetStream().Write([Text.Encoding]::UTF8.GetBytes("$Verb $Name`n"))
        $reply = [IO.StreamReader]::new($client.GetStream()).ReadToEnd() | ConvertFrom-Json
    }
    finally {
        $client.Dispose()
    }
    if ($reply.error) { throw [InvalidOperationException]::new($reply.error) }
    $reply.value
}

# Like a ServiceController, it keeps the status that it was made with.
function New-Controller($Facts) {
    $service = [pscustomobject]@{ Name = $Facts.name; Status = $Facts.status; StartType = $Facts.start_type }
    $members = $service.PSObject.Members
    $members.Add([psscriptproperty]::new('ServicesDependedOn', { , @(Send-Request needs $this.Name | ForEach-Object { New-Controller $_ }) }))
    $members.Add([psscriptproperty]::new('DependentServices', { , @(Send-Request dependents $this.Name | ForEach-Object { New-Controller $_ }) }))
    $members.Add([psscriptmethod]::new('Start', { $null = Send-Request start $this.Name }))
    $members.Add([psscriptmethod]::new('Stop', { $null = Send-Request stop $this.Name }))
    $service
}

function Get-Service {
    [CmdletBinding()]
    param([Parameter(Mandatory)][string]$Name)
    $facts = Send-Request service $Name
    if ($facts) { New-Controller $facts } else { Write-Error "Cannot find any service with service name '$Name'." }
}

function Get-ItemProperty {
    [CmdletBinding()]
    param([Parameter(Mandatory)][string]$LiteralPath)
    $values = Send-Request registry $LiteralPath
    if ($values) { $values } else { Write-Error "Cannot find path '$LiteralPath' because it does not exist." }
}

function Get-EventLog {
    [CmdletBinding()]
    param([Parameter(Mandatory)][ValidateSet('Application')][string]$LogName, [string]$Source, [int]$Newest)
    $entries = @(Send-Request events $Source | Select-Object -First $Newest)
    if (-not $entries) { Write-Error 'No matches found' }
    foreach ($entry in $entries) {
        [pscustomobject]@{
            TimeGenerated = [DateTimeOffset]::FromUnixTimeSeconds($entry.time).LocalDateTime
            Message = "The description for Event ID '1' in Source '$Source' cannot be found."
            ReplacementStrings = @($entry.text)
        }
    }
}

function Get-NetIPAddress {
    [CmdletBinding()]
    param()
    Send-Request addresses | ForEach-Object { [pscustomobject]@{ IPAddress = $_ } }
}

function Get-CimInstance {
    [CmdletBinding()]
    param([Parameter(Mandatory)][ValidateSet('Win32_OperatingSystem')][string]$ClassName, [uint32]$OperationTimeoutSec)
    [pscustomobject]@{ LastBootUpTime = [DateTimeOffset]::FromUnixTimeSeconds((Send-Request booted)).LocalDateTime }
}
