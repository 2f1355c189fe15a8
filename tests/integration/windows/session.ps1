# Answers one request a line, so that many tests share the cost of starting pwsh.
param([string]$Utilities)

$ErrorActionPreference = 'Stop'
foreach ($file in Get-ChildItem -Path $Utilities -Filter '_Windows*.psm1') { Import-Module $file.FullName -DisableNameChecking }
while ($line = [Console]::In.ReadLine()) {
    $request = ConvertFrom-Json $line -AsHashtable
    $arguments = $request.arguments
    try {
        [Environment]::CurrentDirectory = $request.folder
        $reply = @{ output = @(& $request.command @arguments) }
    }
    catch {
        $reply = @{ error = "$_`n$($_.ScriptStackTrace)" }
    }
    [Console]::Out.WriteLine((ConvertTo-Json $reply -Depth 20 -Compress -EscapeHandling EscapeNonAscii))
}
