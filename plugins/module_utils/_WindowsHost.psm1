# GNU General Public License v3.0+ (see LICENSE)
# Paths, files, the registry and errors on a Windows host. Written for Windows PowerShell 5.1.

Set-StrictMode -Version 2.0
$ErrorActionPreference = 'Stop'

function New-Failure([string]$Code, [string]$Message, [string]$Fix) {
    $failure = [InvalidOperationException]::new($Message)
    $failure.Data['code'] = $Code
    $failure.Data['fix'] = $Fix
    $failure
}

function ConvertTo-AnswerError($Record, [string]$Code, [string]$Fix) {
    $cause = $Record.Exception
    if ($cause.Data.Contains('code')) {
        $Code, $Fix = $cause.Data['code'], $cause.Data['fix']
    }
    @{ code = $Code; message = $cause.Message; fix = $Fix }
}

function New-PrivateModule([string[]]$Arguments, [bool]$Writes) {
    $spec = @{
        # Ansible.Basic copies its parameters to the event log, and no_log on a dict option hides nothing inside it.
        no_log = $true
        options = @{ order = @{ type = 'dict'; required = $true } }
        supports_check_mode = -not $Writes
    }
    $module = [Ansible.Basic.AnsibleModule]::Create($Arguments, $spec)
    $module.Result.invocation = @{}
    $module
}

# The file that a service means by a path: it starts in System32, and RKE2's defaults have no drive.
function Resolve-ServicePath([string]$Path) {
    if ($Path -notmatch '^([a-z]:|[\\/]{2})') {
        $Path = if ($Path -match '^[\\/]') { $env:SystemDrive + $Path } else { "$env:SystemRoot\System32\$Path" }
    }
    [IO.Path]::GetFullPath($Path.Replace('\', [string][IO.Path]::DirectorySeparatorChar))
}

function Open-SharedFile([string]$Path) {
    [IO.File]::Open((Resolve-ServicePath $Path), 'Open', 'Read', 'ReadWrite, Delete')
}

# Null for a file that does not exist. A byte order mark picks the encoding.
function Read-Text([string]$Path) {
    try {
        $stream = Open-SharedFile $Path
    }
    catch [IO.FileNotFoundException], [IO.DirectoryNotFoundException] {
        return $null
    }
    try {
        if ($stream.Length -gt 4MB) {
            throw (New-Failure config_invalid "$Path is larger than 4 MiB." 'Check that it is the right file.')
        }
        [IO.StreamReader]::new($stream, [Text.Encoding]::UTF8, $true).ReadToEnd().Replace("`r`n", "`n")
    }
    finally {
        $stream.Dispose()
    }
}

function Read-OptionalText([string]$Path) {
    try { Read-Text $Path } catch { $null }
}

function Read-LastLine([string]$Path, [int]$Count) {
    $stream = Open-SharedFile $Path
    try {
        $stream.Position = [Math]::Max([long]0, $stream.Length - 64KB)
        # A line that was cut may begin with half a secret, which could not be recognised.
        $skip = [int]($stream.Position -gt 0)
        $lines = [IO.StreamReader]::new($stream).ReadToEnd() -split '\r?\n'
    }
    finally {
        $stream.Dispose()
    }
    $lines | Select-Object -Skip $skip | Where-Object { $_ } | Select-Object -Last $Count
}

function New-PrivateAcl {
    $acl = [Security.AccessControl.FileSecurity]::new()
    # Full access for SYSTEM and Administrators, and nothing inherited.
    $acl.SetSecurityDescriptorSddlForm('D:P(A;;FA;;;SY)(A;;FA;;;BA)', 'Access')
    $acl
}

function Write-PrivateFile([string]$Path, [string]$Text) {
    $target = Resolve-ServicePath $Path
    # RKE2 would load a drop-in whose name ends in .yaml.
    $partial = "$target.partial"
    $onWindows = [Environment]::OSVersion.Platform -eq 'Win32NT'
    $null = [IO.Directory]::CreateDirectory([IO.Path]::GetDirectoryName($target))
    [IO.File]::Delete($partial)
    try {
        if ($onWindows) {
            $rights = [Security.AccessControl.FileSystemRights]::Modify
            $stream = [IO.FileStream]::new($partial, 'CreateNew', $rights, 'None', 4096, 'None', (New-PrivateAcl))
        }
        else {
            $options = [IO.FileStreamOptions]@{ Mode = 'CreateNew'; Access = 'Write'; UnixCreateMode = 'UserRead, UserWrite' }
            $stream = [IO.FileStream]::new($partial, $options)
        }
        try {
            $bytes = [Text.Encoding]::UTF8.GetBytes($Text)
            $stream.Write($bytes, 0, $bytes.Length)
            $stream.Flush($true)
        }
        finally {
            $stream.Dispose()
        }
        if ([IO.File]::Exists($target)) {
            # On Windows the new file takes over the old one's ACL.
            if ($onWindows) { [IO.File]::SetAccessControl($target, (New-PrivateAcl)) }
            [IO.File]::Replace($partial, $target, [NullString]::Value)
        }
        else {
            [IO.File]::Move($partial, $target)
        }
    }
    finally {
        [IO.File]::Delete($partial)
    }
}

function Remove-File([string]$Path) {
    try { [IO.File]::Delete((Resolve-ServicePath $Path)) } catch [IO.DirectoryNotFoundException] { return }
}

# The values of a key below CurrentControlSet: none if it does not exist.
function Get-SystemKey([string]$Key) {
    $values = @{}
    $item = Get-ItemProperty -LiteralPath "HKLM:\SYSTEM\CurrentControlSet\$Key" -ErrorAction SilentlyContinue
    if ($item) {
        foreach ($property in $item.PSObject.Properties) { $values[$property.Name] = $property.Value }
    }
    $values
}

function Find-Service([string]$Name) {
    Get-Service -Name $Name -ErrorAction SilentlyContinue
}

function Test-Administrator {
    # SIDs, as names are translated. Without high or system integrity, UAC has filtered the token.
    $groups = (& (Resolve-ServicePath 'whoami.exe') /groups /fo csv) -join ' '
    $groups -match '"S-1-5-32-544"' -and $groups -match '"S-1-16-(12288|16384)"'
}

function Split-CommandLine([string]$Line) {
    # The service manager also accepts a program with spaces and no quotes.
    if ($Line -notmatch '^\s*(?:"(?<program>[^"]*)"|(?<program>[^"]*?\.exe)(?=\s|$)|(?<program>\S+))(?<rest>.*)') { return }
    $Matches['program']
    foreach ($word in [regex]::Matches($Matches['rest'], '(?:\\[\\"]|"(?:\\[\\"]|[^"])*"?|[^\s"])+')) {
        # Backslashes escape only before a quote.
        [regex]::Replace($word.Value, '(\\*)"', {
                $count = $args[0].Groups[1].Length
                ('\' * [Math]::Floor($count / 2)) + ('"' * ($count % 2))
            })
    }
}

Export-ModuleMember -Function @(
    'ConvertTo-AnswerError', 'Find-Service', 'Get-SystemKey', 'New-Failure', 'New-PrivateModule', 'Read-LastLine',
    'Read-OptionalText', 'Read-Text', 'Remove-File', 'Resolve-ServicePath', 'Split-CommandLine', 'Test-Administrator',
    'Write-PrivateFile'
)
