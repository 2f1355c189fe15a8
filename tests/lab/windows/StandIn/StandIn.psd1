@{
    RootModule = 'StandIn.psm1'
    ModuleVersion = '1.0'
    FunctionsToExport = @('Get-CimInstance', 'Get-EventLog', 'Get-ItemProperty', 'Get-NetIPAddress', 'Get-Service')
    CmdletsToExport = @()
    AliasesToExport = @()
}
